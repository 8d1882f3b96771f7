"""Tells a worker that a run is due: through Celery, or the pool of threads in this process."""

import functools
import logging
import os
import threading
from typing import Any

from django.db import connections, transaction

from agents.conf import conf
from agents.engine.worker.keeper import Service, keeper
from agents.engine.worker.runner import drive
from agents.models.run import RunId

logger = logging.getLogger("steward.engine")

TASK = "steward.run"


class RunThreads:
    """Daemon threads, because at exit runs are handed back and not waited for."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._waiting: dict[str, None] = {}  # in order, each run once
        self._threads = 0
        self._lock = threading.Lock()

    def busy(self) -> int:
        return max(self._threads, len(keeper.held)) + len(self._waiting)

    def submit(self, run_id: RunId) -> None:
        with self._lock:
            self._waiting[str(run_id)] = None
            if self._threads < self.size:
                threading.Thread(target=self._work, name="steward-run", daemon=True).start()
                self._threads += 1

    def _work(self) -> None:
        while run_id := self._take():
            try:
                drive(run_id)
            except BaseException:
                logger.exception("Run %s was left to the sweep.", run_id)
        connections.close_all()

    def _take(self) -> str | None:
        with self._lock:
            run_id = next(iter(self._waiting), None)
            if run_id:
                del self._waiting[run_id]
            else:
                self._threads -= 1
            return run_id


@functools.cache
def _embedded_pool(pid: int) -> RunThreads:
    return RunThreads(conf.EMBEDDED_THREADS)


@functools.cache
def celery_app() -> Any:
    """First called at start-up: Celery's current app is known only to the thread that created it."""
    from celery import current_app

    return current_app._get_current_object()  # type: ignore[attr-defined]


def dispatch(run_id: RunId) -> None:
    """Send the hint after the commit. It may be lost, since the sweep finds the run anyway."""
    send = send_to_celery if conf.REDIS_URL else _embedded_pool(os.getpid()).submit
    transaction.on_commit(lambda: send(run_id), robust=True)


def send_to_celery(run_id: RunId) -> None:
    try:
        celery_app().send_task(TASK, [str(run_id)], queue=conf.CELERY_QUEUE, retry=False, ignore_result=True)
    except Exception as error:
        logger.warning("Run %s is left to the sweep, because the broker is away: %s", run_id, error)


def serve_embedded(**_: Any) -> None:
    """With no broker, make this process a worker."""
    if not conf.REDIS_URL and not keeper.service and not keeper.stopping_since:
        if not keeper.held:
            keeper.rename()  # forked web workers would otherwise share one name
        pool = _embedded_pool(os.getpid())
        keeper.serve(Service("embedded", pool.size, pool.busy, pool.submit))
