"""Live text on its way to listeners: through Redis Streams, or in memory when there is no Redis.

Nothing depends on it. The journal holds every event, and a channel only makes them arrive sooner.
"""

import functools
import json
import logging
import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from agents.conf import conf

logger = logging.getLogger("steward.live")

BATCH_SECONDS = 0.02
KEEP_SECONDS = 300


class Piece(NamedTuple):
    kind: str  # "text" or "reasoning" of the step at `position`; "changed" when the journal has news
    position: int = 0
    offset: int = 0
    text: str = ""


CHANGED = Piece("changed")


class Texts(defaultdict[tuple[int, str], str]):
    """Pieces put together by (position, kind). What follows a gap is dropped: the journal will bring it."""

    def __init__(self) -> None:
        super().__init__(str)

    def add(self, pieces: Iterable[Piece]) -> "Texts":
        for piece in pieces:
            if piece.text and len(self[piece.position, piece.kind]) == piece.offset:
                self[piece.position, piece.kind] += piece.text
        return self


class MemoryChannel:
    def __init__(self) -> None:
        self._pieces: list[Piece] = []
        self._arrival = threading.Condition()

    def publish(self, piece: Piece) -> None:
        with self._arrival:
            self._pieces.append(piece)
            self._arrival.notify_all()

    def read(self, after: Any, seconds: float) -> tuple[list[Piece], Any]:
        """The pieces after a mark (None: all), waiting up to `seconds` for one, and the next mark."""
        start = after or 0
        with self._arrival:
            self._arrival.wait_for(lambda: len(self._pieces) > start, seconds)
            return self._pieces[start:], len(self._pieces)


class RedisChannel:
    def __init__(self, run_id: str) -> None:
        self._key = f"steward:run:{run_id}"

    def publish(self, piece: Piece) -> None:
        _outbox(conf.REDIS_URL, os.getpid()).put(self._key, piece)

    def read(self, after: Any, seconds: float) -> tuple[list[Piece], Any]:
        try:
            block = round(seconds * 1000) or None
            streams: Any = _client(conf.REDIS_URL).xread({self._key: after or 0}, block=block)
        except redis.RedisError:
            time.sleep(seconds)
            return [CHANGED], after  # anything may have happened meanwhile
        entries = streams[0][1] if streams else []
        pieces = [Piece(*piece) for _, fields in entries for piece in json.loads(fields[b"pieces"])]
        return pieces, entries[-1][0] if entries else after


class Outbox:
    """One thread sends all of a process's pieces in batches, so no run ever waits for Redis."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._waiting: dict[str, list[Piece]] = {}
        self._arrival = threading.Condition()
        threading.Thread(target=self._send_for_ever, name="steward-outbox", daemon=True).start()

    def put(self, key: str, piece: Piece) -> None:
        with self._arrival:
            pieces = self._waiting.setdefault(key, [])
            if pieces and pieces[-1][:2] == piece[:2]:
                pieces[-1] = pieces[-1]._replace(text=pieces[-1].text + piece.text)
            else:
                pieces.append(piece)
            self._arrival.notify()

    def _send_for_ever(self) -> None:
        while True:
            with self._arrival:
                self._arrival.wait_for(lambda: self._waiting)
                batch, self._waiting = self._waiting, {}
            pipeline = _client(self._url).pipeline(transaction=False)
            for key, pieces in batch.items():
                pipeline.xadd(key, {"pieces": json.dumps(pieces)})
                pipeline.expire(key, KEEP_SECONDS)
            try:
                pipeline.execute()
            except (redis.RedisError, OSError) as error:
                logger.warning("Live text is not reaching Redis, so listeners follow the log: %s", error)
                time.sleep(1)
            time.sleep(BATCH_SECONDS)


_channels: WeakValueDictionary[str, MemoryChannel] = WeakValueDictionary()  # alive while someone holds it
_lock = threading.Lock()


def channel(run_id: object) -> MemoryChannel | RedisChannel:
    if conf.REDIS_URL:
        return RedisChannel(str(run_id))
    with _lock:
        return _channels.setdefault(str(run_id), MemoryChannel())


@functools.cache
def _outbox(url: str, pid: int) -> Outbox:
    return Outbox(url)


@functools.cache
def _client(url: str) -> redis.Redis:
    # Every listener blocks on a connection of its own, and redis-py allows only 100 by default.
    return redis.Redis.from_url(
        url, max_connections=100_000, socket_timeout=5, socket_connect_timeout=1, retry=Retry(NoBackoff(), 1)
    )
