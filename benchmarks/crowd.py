"""Many people who each start the reference job and listen to it, and the model that answers them.

Both run on one event loop and speak the plainest HTTP, because they share the cores with what they measure.
"""

import asyncio
import contextlib
import json
import re
import socket
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from itertools import cycle
from pathlib import Path

from benchmarks.reference import PACE, QUESTION, cpu_seconds, reference_turn, site_for, tls
from tests.support.model_turns import render
from tests.support.probe_site import ProbeSite
from tests.support.site import MANAGE

PEOPLE = 50
# Each piece of the answer says when it left the model.
BLANK, STAMP = "@" * 12, re.compile(rb"t(\d{11})")
ANSWER = " ".join([BLANK] * 200)
MAKE_KEYS = f"""
from django.contrib.auth import get_user_model
from django.core.management import call_command
for number in range({PEOPLE}):
    call_command("steward", "key", get_user_model().objects.create_user(f"person{{number}}").username)
"""


class PacedModel:
    def __init__(self) -> None:
        self.silences: Sequence[float] = (0, 0, 0)  # before each of the three turns
        self.socket = socket.create_server(("127.0.0.1", 0), backlog=4096)
        self.url = f"https://127.0.0.1:{self.socket.getsockname()[1]}/v1"
        self.most_at_once = self._at_once = 0
        self._turns: dict[int, list[bytes]] = {}

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError, EOFError, asyncio.CancelledError), contextlib.closing(writer):
            while True:
                body = json.loads(await _read_message(reader))
                turn = sum(message["role"] == "tool" for message in body["messages"])
                if turn not in self._turns:
                    self._turns[turn] = render(reference_turn(body, ANSWER), body, responses=False)
                self._at_once += 1
                self.most_at_once = max(self.most_at_once, self._at_once)
                await asyncio.sleep(self.silences[turn])
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n")
                writer.write(b"Transfer-Encoding: chunked\r\n\r\n")
                start = time.monotonic()
                for number, chunk in enumerate(self._turns[turn], 1):
                    await asyncio.sleep(start + number * PACE - time.monotonic())
                    stamped = chunk.replace(BLANK.encode(), b"t%011d" % (time.monotonic() * 1000))
                    writer.write(b"%x\r\n%b\r\n" % (len(stamped), stamped))
                writer.write(b"0\r\n\r\n")
                self._at_once -= 1
                await writer.drain()


class Crowd:
    def __init__(self, site: ProbeSite, model: PacedModel) -> None:
        self.site, self.model = site, model
        self.delays: list[float] = []  # of each piece, from the model to its listener, in milliseconds
        self.failures: Counter[str] = Counter()
        self._keys = cycle(site.shell(MAKE_KEYS).split())

    @contextlib.asynccontextmanager
    async def served(self) -> AsyncIterator[None]:
        server = await asyncio.start_server(self.model.serve, sock=self.model.socket, ssl=tls(), backlog=4096)
        with contextlib.closing(server):
            yield

    async def ask(self) -> bool:
        """Whether the run was accepted, and followed to its successful end."""
        try:
            reader, writer = await asyncio.open_connection("127.0.0.1", self.site.port)
            with contextlib.closing(writer):
                head = f"HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {next(self._keys)}\r\n"
                body = json.dumps({"agent": "assistant", "message": QUESTION})
                kind = f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
                writer.write(f"POST /api/v1/runs/ {head}{kind}\r\n{body}".encode())
                run = json.loads(await _read_message(reader))
                if "id" not in run:
                    raise ValueError(f"The run was refused: {run}")
                writer.write(f"GET /api/v1/runs/{run['id']}/events/ {head}Connection: close\r\n\r\n".encode())
                await self._listen(reader)
        except (OSError, EOFError, ValueError) as error:
            self.failures[str(error)] += 1
            return False
        return True

    async def ask_steadily(self, runs: int, per_second: float) -> list[bool]:
        async def ask_after(seconds: float) -> bool:
            await asyncio.sleep(seconds)
            return await self.ask()

        return await asyncio.gather(*(ask_after(number / per_second) for number in range(runs)))

    async def _listen(self, reader: asyncio.StreamReader) -> None:
        heard = b""
        while data := await reader.read(65_536):
            heard += data
            if b"event: done" not in heard:  # which repeats the whole answer
                now = time.monotonic() * 1000
                self.delays += [now - int(stamp) for stamp in STAMP.findall(data)]
        texts, _, end = heard.partition(b"event: done")
        if not re.search(rb'"status": ?"succeeded"', end):
            codes = re.findall(rb'"code": ?"(\w+)"', heard)
            raise ValueError(f"No success was heard: {heard.splitlines()[:1]} {codes}")
        if (pieces := len(STAMP.findall(texts.rpartition(b"event: reset")[2]))) != 200:
            raise ValueError(f"{pieces} pieces were heard.")

    def cpu(self) -> dict[str, float]:
        """Seconds so far. The rest is PostgreSQL, Redis and whatever else the machine does."""
        assert self.site.process
        own = {"web": cpu_seconds(self.site.process.pid), "worker": cpu_seconds(self.site.workers[0].pid)}
        own["mock and listeners"] = time.process_time()
        user, nice, system, _, _, irq, soft = map(int, Path("/proc/stat").read_text().split()[1:8])
        return own | {"rest": (user + nice + system + irq + soft) / 100 - sum(own.values())}

    def cpu_since(self, before: dict[str, float], runs: int) -> str:
        each = (f"{name} {(now - before[name]) / runs * 1000:.0f}" for name, now in self.cpu().items())
        return f"CPU for a run, in ms: {', '.join(each)}"


@contextlib.contextmanager
def crowd(*worker_arguments: str, manage: Sequence[str] = MANAGE) -> Iterator[Crowd]:
    """On one web process and one worker."""
    tls()
    model = PacedModel()
    with site_for(model, manage) as site:
        site.ready_workers(1, *worker_arguments)
        yield Crowd(site, model)


async def _read_message(reader: asyncio.StreamReader) -> bytes:
    length = re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
    return await reader.readexactly(int(length[1]) if length else 0)
