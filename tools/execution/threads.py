"""Reusable daemon threads. A ThreadPoolExecutor would keep the process alive for a tool that hangs."""

import logging
import os
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol

from tools.conf import conf
from tools.plumbing.shares import Asker, Shares

logger = logging.getLogger("steward.tools")

IDLE_SECONDS = 60
WATCH_SECONDS = 0.1


class Job(Protocol):
    asker: Asker

    def run(self) -> None: ...

    def expire_if_due(self) -> None: ...


class ToolThreads:
    """Bounds places, not threads: a job that is given up frees its place while its thread hangs."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[queue.SimpleQueue[Callable[[], None]]] = []
        self._shares: Shares[Job] = Shares(lambda: conf.READ_THREADS)
        self._running: set[Job] = set()
        self._places: set[Job] = set()
        self._watching = False

    def submit(self, job: Job, *, bounded: bool) -> None:
        with self._lock:
            if bounded:
                self._shares.enqueue(job, job.asker)
                self._fill_places()
            else:
                self._launch(job)

    def release(self, job: Job) -> None:
        """The job has ended or was given up."""
        with self._lock:
            self._running.discard(job)
            if job in self._places:
                self._places.remove(job)
                self._shares.give_back(job.asker)
                self._fill_places()

    def _fill_places(self) -> None:
        for job, _ in self._shares.admit():
            self._places.add(job)
            self._launch(job)

    def _launch(self, job: Job) -> None:
        if not self._watching:
            self._hand_over(self._watch)
            self._watching = True
        self._hand_over(job.run)
        self._running.add(job)

    def _hand_over(self, work: Callable[[], None]) -> None:
        if self._idle:
            inbox = self._idle.pop()
        else:
            inbox = queue.SimpleQueue()
            threading.Thread(target=self._serve, args=(inbox,), name="steward-tool", daemon=True).start()
        inbox.put(work)

    def _serve(self, inbox: queue.SimpleQueue[Callable[[], None]]) -> None:
        while True:
            try:
                inbox.get(timeout=IDLE_SECONDS)()
            except queue.Empty:
                with self._lock, suppress(ValueError):  # Not in the list: work has just been handed over.
                    self._idle.remove(inbox)
                    return
            else:
                with self._lock:
                    self._idle.append(inbox)

    def _watch(self) -> None:
        """Enforce deadlines that nobody is waiting on, which would otherwise hold places and locks."""
        while True:
            time.sleep(WATCH_SECONDS)
            with self._lock:
                jobs = list(self._running)
                self._watching = bool(jobs)
            if not jobs:
                return
            for job in jobs:
                try:
                    job.expire_if_due()
                except Exception:
                    logger.exception("An overdue tool call could not be stopped.")


threads = ToolThreads()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=threads.reset)  # Threads do not survive a fork.
