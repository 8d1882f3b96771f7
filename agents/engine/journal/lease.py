"""A worker's exclusive hold on a run. Every write goes through it, and fails once it is lost.

Celery's own redelivery could not do this job, because its timeout is either an hour, or short enough to
double healthy work. Delays are kept in the run's row too, because Celery's countdowns are lost with Redis.
"""

import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, NoReturn

from django.contrib.auth import get_user_model
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.conf import conf
from agents.engine.journal.interrupts import Fatal, Interrupt, LeaseLost, Outage, Parked
from agents.engine.live import channels
from agents.engine.live.pieces import CHANGED, STEPPED
from agents.models import Run, Snapshot
from agents.models.run import RunId
from agents.providers import Abort
from tools.plumbing import sql
from tools.plumbing.connections import in_transaction, is_outage, release_connections

LONG_AGO = timedelta(minutes=1)  # a run due this long ago is taken by the very next sweep
CHILD_THREADS = 8  # for one tree of runs


def expiry() -> datetime:
    return timezone.now() + timedelta(seconds=conf.LEASE_SECONDS)


def out_of_time() -> Fatal:
    message = _("The run was stopped after %g seconds of work, which is the limit.")
    return Fatal("time_limit", message % conf.MAX_ACTIVE_SECONDS)


def requeue(runs: QuerySet[Run], run_id: RunId, **changes: Any) -> bool:
    """Put a run back in the queue, if it is still one of `runs`."""
    with transaction.atomic():
        changes = {"run_after": timezone.now() - LONG_AGO} | changes
        found = runs.filter(pk=run_id).update(status="queued", lease=None, hand_back=False, **changes)
        if found:
            Run.objects.filter(root__pk=run_id, status__in=("running", "waiting")).update(status="queued")
            transaction.on_commit(lambda: channels.channel(run_id).publish(CHANGED))
    return bool(found)


class Lease:
    def __init__(self, run: Run, first: bool) -> None:
        self.run = run
        self.first = first  # nobody had the run before
        self.token = run.lease
        self.channel = channels.channel(run.pk)
        self.wake = threading.Event()  # set on an interrupt, and by a tool that ends
        self.abort = Abort()  # closes the request to the model
        self.interrupt: Interrupt | None = None
        self.acting = False  # an external call is under way
        self.branches: Sequence[Lease] = ()  # of the children that run side by side
        self.spare_threads = threading.Semaphore(CHILD_THREADS)
        self._writing = threading.RLock()
        self._clock_start = time.monotonic() - run.active_seconds

    @classmethod
    def claim(cls, run_id: RunId, worker: str, **condition: Any) -> "Lease | None":
        token = uuid.uuid4()
        due = {"pk": run_id, "status": "queued", "root": None, "run_after__lte": timezone.now(), **condition}
        held = {"status": "running", "lease": token, "lease_expires_at": expiry(), "worker": worker}
        first = sql.updated(Run, due | {"started_at": None}, held | {"started_at": timezone.now()})
        run = first or sql.updated(Run, due, held)
        if run is None:
            return None
        run.config = Snapshot.load(run.config_id)
        if run.user_id is not None:
            run.user = sql.first(get_user_model(), pk=run.user_id) or run.user
        return cls(run, first is not None)

    @property
    def held(self) -> QuerySet[Run]:
        return Run.objects.filter(pk=self.run.pk, lease=self.token, status="running")

    @property
    def is_acting(self) -> bool:
        return self.acting or any(branch.is_acting for branch in self.branches)

    @property
    def active_seconds(self) -> float:
        return time.monotonic() - self._clock_start

    def excuse(self, seconds: float) -> None:
        """Time that was spent in a queue is not work."""
        self._clock_start += seconds

    def stop(self, interrupt: Interrupt) -> None:
        """From any thread: make the run leave at its next check, and end its current wait."""
        self.interrupt = self.interrupt or interrupt
        self.abort.set()
        self.wake.set()
        for branch in self.branches:
            branch.stop(interrupt)

    def await_turn(self, *, to_read: bool = False) -> bool:
        """Wait for the children that go first. True if what was decided before this may be out of date."""
        return False

    def park(self, store: Callable[[], None] | None) -> NoReturn:
        if store:
            store()
        self.stop(Parked())
        raise Parked

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Children side by side take turns at changing their root, in memory as in the database.

        The turn comes before the database's locks. So a write tool's turn is taken for it, before it starts.
        """
        if in_transaction():
            yield
            return
        if not self._writing.acquire(blocking=False):
            release_connections()
            self._writing.acquire()
        try:
            yield
        finally:
            self._writing.release()

    def check(self) -> None:
        if self.interrupt:
            raise self.interrupt
        if self.active_seconds > conf.MAX_ACTIVE_SECONDS:
            raise out_of_time()

    def sleep(self, seconds: float) -> None:
        release_connections()
        until = time.monotonic() + seconds
        while True:
            self.wake.clear()
            self.check()
            if not self.wake.wait(max(0, until - time.monotonic())):
                return

    def write(self, work: Callable[[], object], *, quietly: bool = False, **changes: Any) -> None:
        """Change the run and do `work` in one transaction, if the lease holds.

        A reply that has been paid for is worth waiting for the database, so this retries for as long as a
        lease lasts. `work` may therefore be called more than once.
        """
        with self.writing():
            self._write(work, changes)
        if not quietly:
            news = CHANGED if "status" in changes else STEPPED
            transaction.on_commit(lambda: self.channel.publish(news))

    def _write(self, work: Callable[[], object], changes: dict[str, Any]) -> None:
        changes |= {"revision": self.run.revision + 1, "active_seconds": self.active_seconds}
        give_up = time.monotonic() + conf.LEASE_SECONDS
        retrying = False
        while True:
            try:
                # A commit can succeed although its answer was lost.
                if not (retrying and self.held.filter(revision=changes["revision"]).exists()):
                    self._commit(work, changes)
                break
            except Exception as error:
                if in_transaction() or not is_outage(error):
                    raise
                if connection.in_atomic_block or time.monotonic() > give_up:
                    raise Outage from error
                release_connections()
                retrying = True
                time.sleep(0.25)
        for name, value in changes.items():
            setattr(self.run, name, value)

    def _commit(self, work: Callable[[], object], changes: dict[str, Any]) -> None:
        with transaction.atomic():
            own = {"pk": self.run.pk, "lease": self.token, "status": "running"}
            # A worker that freezes here would otherwise keep the row locked against its successor.
            limit = conf.LEASE_SECONDS / 2 if len(connection.atomic_blocks) == 1 else None
            # The renewal passes over a locked row, so the write renews the lease itself.
            if not sql.update(Run, own, changes | {"lease_expires_at": expiry()}, idle_seconds=limit):
                self.stop(LeaseLost())
                raise LeaseLost
            work()

    def hand_back(self, **changes: Any) -> None:
        requeue(self.held, self.run.pk, active_seconds=self.active_seconds, **changes)
