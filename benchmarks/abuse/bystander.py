"""Someone who uses the site as usual, from a process of their own so that no abuse slows their clock."""

import itertools
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import httpx2

from benchmarks.abuse.stage import Stage
from benchmarks.reference import MODEL
from tests.support.model_server import ModelServer, call, say

PAUSE_SECONDS = 0.25
PATIENCE_SECONDS = 30
# A provider of their own, since an abuse may break the other on purpose.
CONFIGURATION = """
version: 1
providers: [{{name: bystander, kind: compatible, base_url: "{url}"}}]
presets: [{{key: bystander, provider: bystander, model: {model}, input_price: 0.15, output_price: 0.6}}]
agents:
  - {{name: bystander, description: Helps, system_prompt: Help., preset: bystander, audience: users,
     allowed_tools: [calculate]}}
"""


@dataclass(frozen=True)
class Sample:
    kind: str
    seconds: float
    problem: str


def median(samples: list[Sample], kind: str) -> float:
    return statistics.median([sample.seconds for sample in samples if sample.kind == kind] or [float("inf")])


def _model_turn(body: dict[str, Any]) -> Any:
    last = body["messages"][-1]
    if last["role"] == "tool":
        return say(f"The calculator says {last['content']}")
    return call("calculate", operation="multiply", a=6, b=7) if "6 * 7" in last["content"] else say("Hello!")


def _page(client: httpx2.Client, key: dict[str, str]) -> str:
    reply = client.get("/")
    return "" if reply.status_code == 200 else f"{reply.status_code} {reply.text[:200]}"


def _ask(message: str, expected: str) -> Callable[[httpx2.Client, dict[str, str]], str]:
    def ask(client: httpx2.Client, key: dict[str, str]) -> str:
        body = {"agent": "bystander", "message": message, "wait": PATIENCE_SECONDS}
        reply = client.post("/api/v1/runs/", json=body, headers=key)
        answered = reply.status_code == 201 and expected in reply.json()["answer"]
        return "" if answered else f"{reply.status_code} {reply.text[:300]}"

    return ask


def _upload(client: httpx2.Client, key: dict[str, str]) -> str:
    files = {"file": ("notes.txt", b"Remember the milk.\n" * 100)}
    reply = client.post("/api/v1/uploads/", files=files, headers=key)
    return "" if reply.status_code == 201 else f"{reply.status_code} {reply.text[:200]}"


REQUESTS = {
    "page": _page,
    "instant answer": _ask("Hello", "Hello!"),
    "calculator call": _ask("What is 6 * 7?", "42"),
    "small upload": _upload,
}


def _live(pipe: Connection, url: str, key: str, cookies: dict[str, str]) -> None:
    """Requests start by the clock and not one after the other, or a long stall would be one slow sample."""

    def sample(kind: str) -> Sample:
        start = time.perf_counter()
        try:
            problem = REQUESTS[kind](client, {"Authorization": f"Bearer {key}"})
        except httpx2.HTTPError as error:
            problem = repr(error)
        return Sample(kind, time.perf_counter() - start, problem)

    with (
        ModelServer(flavour=None) as model,
        httpx2.Client(base_url=url, cookies=cookies, timeout=PATIENCE_SECONDS + 5, trust_env=False) as client,
    ):
        model.respond = _model_turn
        pipe.send(model.url)
        while pipe.recv():
            kinds, jobs = itertools.cycle(REQUESTS), []
            with ThreadPoolExecutor(200) as pool:
                while not pipe.poll(PAUSE_SECONDS):
                    jobs.append(pool.submit(sample, next(kinds)))
            pipe.recv()
            pipe.send([job.result() for job in jobs])


class Bystander:
    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe

    @contextmanager
    def working(self) -> Iterator[list[Sample]]:
        """The list is filled when the block ends."""
        samples: list[Sample] = []
        self._pipe.send("start")
        yield samples
        self._pipe.send("stop")
        samples += self._pipe.recv()


@contextmanager
def bystander_of(stage: Stage) -> Iterator[Bystander]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    login = (stage.site.key("bystander"), stage.cookies("bystander"))
    process = context.Process(target=_live, args=(theirs, stage.site.url, *login), daemon=True)
    process.start()
    theirs.close()
    try:
        stage.configure(CONFIGURATION.format(url=ours.recv(), model=MODEL))
        yield Bystander(ours)
    finally:
        process.kill()
        process.join()
