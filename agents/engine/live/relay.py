"""Carries pieces between processes, through Redis: one thread in a process sends, and one receives.

Each batch is broadcast to the processes that have listeners. Text is also kept for a while in a stream for
each run, from which a listener who comes late catches up.
"""

import functools
import json
import logging
import os
import threading
import time
from collections.abc import Callable

import redis

from agents.conf import conf
from agents.engine.live.pieces import Piece
from agents.engine.live.server import BRIEF_SECONDS, client, redis_is_away

logger = logging.getLogger("steward.live")

BATCH_SECONDS = 0.02
KEEP_SECONDS = 300
BROADCAST = "steward:live"
STREAM = "steward:run:{}"

Batch = dict[str, list[Piece]]  # by run


class Outbox:
    """Sends in batches, so no run ever waits for Redis."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._waiting: Batch = {}
        self._arrival = threading.Condition()
        threading.Thread(target=self._send_for_ever, name="steward-outbox", daemon=True).start()

    def put(self, run_id: str, piece: Piece) -> None:
        with self._arrival:
            pieces = self._waiting.setdefault(run_id, [])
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
            pipeline = client(self._url).pipeline(transaction=False)
            for run_id, pieces in batch.items():
                if texts := [piece for piece in pieces if piece.text]:
                    pipeline.xadd(STREAM.format(run_id), {"pieces": json.dumps(texts)})
                    pipeline.expire(STREAM.format(run_id), KEEP_SECONDS)
            pipeline.publish(BROADCAST, json.dumps(batch))
            try:
                pipeline.execute()
            except (redis.RedisError, OSError) as error:
                logger.warning("Live text is not reaching Redis, so listeners follow the log: %s", error)
                time.sleep(1)
            time.sleep(BATCH_SECONDS)


def outbox() -> Outbox:
    with _starting:
        return _outbox(conf.REDIS_URL, os.getpid())


def listen(deliver: Callable[[Batch | None], None]) -> None:
    """From now on `deliver` gets every batch, with pieces as lists, and None when some may be lost."""
    with _starting:
        _inbox(conf.REDIS_URL, os.getpid(), deliver)


def stored(run_id: str) -> list[Piece] | None:
    """None if Redis does not answer at once."""
    if redis_is_away():
        return None
    try:
        entries = client(conf.REDIS_URL, BRIEF_SECONDS).xrange(STREAM.format(run_id))
    except redis.RedisError:
        return None
    return [Piece(*piece) for _, fields in entries for piece in json.loads(fields[b"pieces"])]


def _receive_for_ever(url: str, deliver: Callable[[Batch | None], None]) -> None:
    while True:
        try:
            with client(url).pubsub() as subscription:
                subscription.subscribe(BROADCAST)
                for message in subscription.listen():
                    # The other kind confirms the subscription, and comes again after each reconnection.
                    deliver(json.loads(message["data"]) if message["type"] == "message" else None)
        except Exception as error:
            if not isinstance(error, redis.RedisError | OSError):  # the senders report an outage
                logger.exception("Live text could not be received.")
            deliver(None)
            time.sleep(1)


_starting = threading.Lock()
os.register_at_fork(
    before=_starting.acquire, after_in_parent=_starting.release, after_in_child=_starting.release
)


@functools.cache
def _outbox(url: str, pid: int) -> Outbox:
    return Outbox(url)


@functools.cache
def _inbox(url: str, pid: int, deliver: Callable[[Batch | None], None]) -> None:
    threading.Thread(target=_receive_for_ever, args=(url, deliver), name="steward-inbox", daemon=True).start()
