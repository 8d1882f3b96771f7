"""Tells a worker that a run is due: through Celery, or the pool of threads in this process."""

import functools
import logging
import os
from typing import Any

from django.db import transaction

from agents.conf import conf
from agents.engine.worker import hints
from agents.engine.worker.keeper import Service, keeper
from agents.engine.worker.turns import RunThreads
from agents.models.run import RunId

logger = logging.getLogger("steward.engine")

TASK = "steward.run"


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
    send = _hint if conf.REDIS_URL else _embedded_pool(os.getpid()).submit
    transaction.on_commit(lambda: send(run_id), robust=True)


def _hint(run_id: RunId) -> None:
    hints.later(send_to_celery, run_id)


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
        keeper.serve(Service("embedded", pool.size, pool.busy, pool.offer))
