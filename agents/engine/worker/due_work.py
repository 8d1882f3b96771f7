"""Claims due rows under a lease, and retries them with back-off. Any number of workers may do so at once."""

import logging
import random
import threading
import uuid
from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.db import connections
from django.db.models import F, QuerySet
from django.utils import timezone

from agents.engine.worker.keeper import keeper
from agents.models.due_row import DueRow, in_a_day
from tools.plumbing.connections import release_connections

logger = logging.getLogger("steward.work")

CLAIM = timedelta(minutes=1)  # after this, the attempt of a worker that died is made again
PAUSES = [5, 30, 120, 600, 1800, 3600, 7200, 14400]  # seconds; the last one repeats


class NotDone(Exception):
    """An attempt failed. The message is kept as its result."""

    def __init__(self, result: str, *, final: bool = False, after: float | None = None) -> None:
        super().__init__(result)
        self.final, self.after = final, after  # seconds until the next attempt, in place of the usual pause


class WorkQueue:
    """`attempt` takes one of `rows`, and within a minute returns a short result or raises `NotDone`.

    Each value of the column `lane` has `places` of its own in a process, so a slow receiver fills only those.
    """

    def __init__(self, rows: QuerySet[Any], attempt: Callable[[Any], str], *, lane: str, places: int) -> None:
        self.rows, self.attempt, self.lane, self.places = rows, attempt, lane, places
        self._all = rows.model._base_manager
        self._free: dict[Any, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(places))

    def start_due(self) -> list[threading.Thread]:
        """A chore. It returns at once, with the threads that it started."""
        started = []
        for lane in list(self._due().order_by().values_list(self.lane, flat=True).distinct()):
            for _ in range(self._due(**{self.lane: lane})[: self.places].count()):
                if self._free[lane].acquire(blocking=False):
                    started.append(
                        threading.Thread(target=self._work, args=[lane], name="steward-work", daemon=True)
                    )
                    started[-1].start()
        return started

    def start_here(self) -> None:
        """For new work that someone waits for. In a process that is no worker, it is left to the chore."""
        if keeper.service and not keeper.stopping_since:
            self.start_due()

    @staticmethod
    def start_again(rows: QuerySet[Any]) -> int:
        """With another day of retries."""
        return rows.update(
            status="pending", attempts=0, claim=None, due_at=timezone.now(), give_up_at=in_a_day()
        )

    def renew(self, row: DueRow) -> bool:
        """Give an attempt another minute. False if another has taken its place.

        Inside a transaction it also locks the row, so the work commits only while the claim stands.
        """
        return bool(self._all.filter(pk=row.pk, claim=row.claim).update(due_at=timezone.now() + CLAIM))

    def claim(self, lane: Any) -> DueRow | None:
        while key := self._due(**{self.lane: lane}).order_by("due_at").values_list("pk", flat=True).first():
            now, claim = timezone.now(), uuid.uuid4()
            taken = {
                "claim": claim,
                "due_at": now + CLAIM,
                "attempted_at": now,
                "attempts": F("attempts") + 1,
            }
            # Without the joins of `rows`, which would move the condition into a subquery that locks nothing.
            if self._all.filter(pk=key, status="pending", due_at__lte=now).update(**taken):
                return self.rows.filter(pk=key, claim=claim).first()
        return None

    def _due(self, **lookups: Any) -> QuerySet[Any]:
        return self.rows.filter(status="pending", due_at__lte=timezone.now()).filter(**lookups)

    def _work(self, lane: Any) -> None:
        try:
            while row := self.claim(lane):
                release_connections()
                self._all.filter(pk=row.pk, claim=row.claim).update(**self._outcome(row))
        except Exception:
            logger.exception("Work on %s failed, and will be tried again.", self.rows.model._meta.label)
        finally:
            self._free[lane].release()
            connections.close_all()

    def _outcome(self, row: DueRow) -> dict[str, Any]:
        try:
            return {"status": "delivered", "result": self.attempt(row)[:300], "due_at": None}
        except NotDone as failure:
            result, final, after = str(failure)[:300], failure.final, failure.after
        except Exception as error:
            logger.exception("The attempt at %s %s failed.", row._meta.verbose_name, row.pk)
            result, final, after = type(error).__name__, False, None
        now = timezone.now()
        if final or now >= row.give_up_at:
            logger.warning("The %s %s was given up: %s", row._meta.verbose_name, row.pk, result)
            return {"status": "failed", "result": result, "due_at": None}
        usual = PAUSES[min(row.attempts, len(PAUSES)) - 1] * random.uniform(0.9, 1.1)
        pause = usual if after is None else after
        return {"result": result, "due_at": min(now + timedelta(seconds=pause), row.give_up_at)}
