"""While Redis is away, a worker finds new runs by looking far more often than the sweep does."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from django.utils import timezone

from agents.engine.live.server import PING_SECONDS, redis_is_away
from agents.engine.worker.keeper import keeper
from agents.models import Run
from agents.models.run import RunId
from tools.plumbing import sql
from tools.plumbing.connections import is_outage, release_connections

logger = logging.getLogger("steward.engine")

LOOK_SECONDS = 0.025
RECENT = timedelta(seconds=2)  # older ones are the sweep's


def stand_in_for_hints(submit: Callable[[RunId], None]) -> None:
    threading.Thread(target=_look_for_ever, args=[submit], name="steward-stand-in", daemon=True).start()


def _look_for_ever(submit: Callable[[RunId], None]) -> None:
    seen: list[tuple] = []
    while not keeper.stopping_since:
        if not redis_is_away():
            time.sleep(PING_SECONDS)
            continue
        try:
            before, seen = set(seen), _newly_due()
            for run_id, _ in (each for each in seen if each not in before):
                submit(run_id)
        except Exception as error:
            logger.error("Looking for new runs failed: %s", error, exc_info=not is_outage(error))
            time.sleep(1)
        release_connections()
        time.sleep(LOOK_SECONDS)


def _newly_due() -> list[tuple]:
    now = timezone.now()
    due = {"status": "queued", "root": None, "run_after__gt": now - RECENT, "run_after__lte": now}
    return list(map(tuple, sql.values(Run, ("id", "run_after"), order="run_after", **due)))  # type: ignore[arg-type]
