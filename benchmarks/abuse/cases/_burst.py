"""Many runs started in the same moment, each followed to its end. Each calls a tool, and takes 10 s."""

import asyncio
import json
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

from benchmarks.abuse import Check, Stage
from tests.support.model_server import call, say

MODEL_SECONDS = 5
PATIENCE_SECONDS = 300


@dataclass(frozen=True)
class Outcome:
    kind: str  # "followed", "refused", or what went wrong
    seconds: float = 0  # until the refusal


def _turn(body: dict[str, Any]) -> Any:
    time.sleep(MODEL_SECONDS)
    if body["messages"][-1]["role"] == "tool":
        return say("It is 42." + " word" * 50)
    return call("calculate", operation="multiply", a=6, b=7)


async def _request(port: int, key: str, line: str, body: str = "") -> tuple[int, str, str]:
    """The plainest client, because this process shares the cores with what it measures."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        writer.write(
            f"{line} HTTP/1.0\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {key}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head, _, content = (await reader.read()).decode().partition("\r\n\r\n")
        return int(head.split()[1]), head.lower(), content
    finally:
        writer.close()


async def _ask_and_listen(port: int, key: str) -> Outcome:
    start, question = time.perf_counter(), json.dumps({"agent": "assistant", "message": "What is 6 * 7?"})
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            status, head, content = await _request(port, key, "POST /api/v1/runs/", question)
            if status in (429, 503) and "\r\nretry-after:" in head:
                return Outcome("refused", time.perf_counter() - start)
            if status != 201:
                return Outcome(f"POST gave {status}")
            listen = f"GET /api/v1/runs/{json.loads(content)['id']}/events/"
            status, head, events = await _request(port, key, listen)
            while status == 429:  # all streams are taken, so it comes back when told to, as the chat does
                await asyncio.sleep(int(head.partition("retry-after:")[2].split()[0]))
                status, head, events = await _request(port, key, listen)
            if status != 200:
                return Outcome(f"listening gave {status}")
            ending = json.loads(events.rpartition("data: ")[2]).get("status")
            return Outcome("followed" if ending == "succeeded" else f"ended as {ending}")
    except (OSError, ValueError, IndexError) as error:
        return Outcome(type(error).__name__)


def burst(stage: Stage, runs: int, keys: list[str]) -> list[Check]:
    async def everyone() -> list[Outcome]:
        return await asyncio.gather(
            *(_ask_and_listen(stage.site.port, keys[n % len(keys)]) for n in range(runs))
        )

    stage.model.respond = _turn
    outcomes = asyncio.run(everyone())
    kinds = Counter(outcome.kind for outcome in outcomes)
    print(dict(kinds))
    [(stored,)] = stage.site.sql("SELECT count(*) FROM steward_run WHERE agent = 'assistant'")
    return [
        ("Runs followed to a good end", kinds["followed"], ">=", 500),
        ("Neither that nor refused with Retry-After", runs - kinds["followed"] - kinds["refused"], "<=", 0),
        ("Runs stored beyond those", stored - kinds["followed"], "<=", 0),
        (f"The slowest of {kinds['refused']} refusals, s", max(each.seconds for each in outcomes), "<=", 2),
    ]
