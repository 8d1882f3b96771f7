"""How this process is, found out within a deadline whatever hangs."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, NamedTuple

from django.db import Error, connection, connections

from agents import disks
from agents.services.runs.control import worker_is_alive

DEADLINE_SECONDS = 1.5
ABANDON_SECONDS = 5


class Health(NamedTuple):
    worker: bool | None  # None if the database is silent
    disk: bool


class Probe:
    """Looks on a thread of its own. Those who ask meanwhile share the answer, so threads do not pile up."""

    def __init__(self, look: Callable[[], Any]) -> None:
        self._look = look
        self._lock = threading.Lock()
        self._latest: Future[Any] | None = None
        self._started = 0.0

    def start(self) -> Future[Any]:
        if connection.in_atomic_block:  # inside a test's transaction no other thread sees the rows
            answer: Future[Any] = Future()
            answer.set_result(self._look())
            return answer
        with self._lock:
            if not self._latest or self._latest.done() or time.monotonic() > self._started + ABANDON_SECONDS:
                self._latest, self._started = Future(), time.monotonic()
                threading.Thread(
                    target=self._run, args=[self._latest], name="steward-health", daemon=True
                ).start()
            return self._latest

    def _run(self, answer: Future[Any]) -> None:
        try:
            answer.set_result(self._look())
        except Exception as error:
            answer.set_exception(error)
        finally:
            connections.close_all()


def _worker() -> bool | None:
    try:
        return worker_is_alive()
    except Error:
        return None


_database, _disks = Probe(_worker), Probe(lambda: not disks.full_folders())


def health() -> Health:
    worker, disk = _database.start(), _disks.start()
    wait([worker, disk], DEADLINE_SECONDS)
    return Health(worker.result() if worker.done() else None, disk.done() and disk.result())
