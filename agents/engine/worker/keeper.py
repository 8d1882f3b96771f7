"""Looks after a process's runs, with two threads.

One renews their leases and does nothing else, because whatever held it up would cost healthy runs their
leases. The other notices cancellations and, in a worker, takes due runs. Whatever can reach a host's
receivers is a chore, and so runs on neither.
"""

import atexit
import contextlib
import logging
import math
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import Q
from django.utils import timezone

from agents.conf import conf
from agents.engine.journal.ending import Ending, stop
from agents.engine.journal.interrupts import HandBack, LeaseLost
from agents.engine.journal.lease import Lease, expiry, out_of_time
from agents.engine.worker import chores, leftovers, sweep
from agents.engine.worker.chores import Chore
from agents.models import Run, Worker
from agents.models.run import RunId
from agents.models.worker import HEARTBEAT_SECONDS
from tools.plumbing import sql
from tools.plumbing.connections import is_outage, release_connections

logger = logging.getLogger("steward.engine")

TICK_SECONDS = 0.25
TAKE_SECONDS = 1
PATIENCE_SECONDS = 3  # for a run to hand itself back, and for others to renew after a database outage


@dataclass(frozen=True)
class Service:
    """How this process takes the runs that the sweep finds."""

    kind: str
    capacity: int
    busy: Callable[[], int]
    offer: Callable[[sweep.Due], None]


class Keeper:
    def __init__(self) -> None:
        self.rename()
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self.held: dict[object, Lease] = {}
        self.service: Service | None = None
        self.stopping_since: float | None = None
        self._started = False
        self._lock = threading.Lock()
        self._ticking = threading.Lock()
        self._due: dict[str, float] = {}
        self._overtime = Chore(self._end_overtime, 0)
        self._recovered_at = math.inf
        self._sweeps = [
            Chore(self._recover, 0),
            Chore(sweep.expire_approvals, 0),
            Chore(leftovers.clear, leftovers.EVERY_SECONDS),
        ]

    def rename(self) -> None:
        """Forked children keep the name, which is how a prefork worker's runs are known as its own."""
        self.name = f"{socket.gethostname()[:150]}:{os.getpid()}:{uuid.uuid4().hex[:6]}"

    def serve(self, service: Service) -> None:
        self.service = service
        self._start()

    def claim(self, run_id: RunId, **condition: int) -> Lease | None:
        """The lease is renewed for as long as it stays in `held`."""
        return self.hold(Lease.claim(run_id, self.name, **condition))

    def hold(self, lease: Lease | None) -> Lease | None:
        # Inside a test's transaction no other thread can see the run.
        if lease and not connection.in_atomic_block:
            self.held[lease.token] = lease
            self._start()
            if self.stopping_since:
                lease.stop(HandBack())
        return lease

    def begin_shutdown(self) -> None:
        """Returns at once, so a signal handler may call it."""
        self.stopping_since = self.stopping_since or time.monotonic()
        for lease in list(self.held.values()):
            lease.stop(HandBack())

    def drain(self) -> None:
        """Hand every run back. Only an external call that is under way is waited for."""
        self.begin_shutdown()
        until = time.monotonic() + PATIENCE_SECONDS + 1
        while leases := list(self.held.values()):
            if time.monotonic() > until and not any(lease.is_acting for lease in leases):
                break
            time.sleep(0.02)
        with self._ticking, contextlib.suppress(OperationalError, InterfaceError):
            if self.service:
                self.service = None
                Worker.objects.filter(pk=self.name).delete()

    def _start(self) -> None:
        with self._lock:
            if not self._started:
                self._started = True
                for name, task in (("steward-renewal", self._renew), ("steward-keeper", self._tick)):
                    threading.Thread(target=self._repeat, args=[task], name=name, daemon=True).start()
                atexit.register(self.drain)

    def _repeat(self, task: Callable[[], None]) -> None:
        while True:
            try:
                task()
            except Exception as error:
                logger.error("Looking after runs failed: %s", error, exc_info=not is_outage(error))
                if is_outage(error):  # leases have run out meanwhile through no fault of their holders
                    self._due = {"recover": time.monotonic() + PATIENCE_SECONDS}
            release_connections()
            time.sleep(TICK_SECONDS)

    def _is_due(self, task: str, every: float) -> bool:
        now = time.monotonic()
        due = now >= self._due.get(task, 0)
        if due:
            self._due[task] = now + every
        return due

    def _renew(self) -> None:
        if self.held and self._is_due("renew", conf.LEASE_SECONDS / 4):
            mine = Run.objects.filter(status="running", worker=self.name, lease__in=list(self.held))
            with transaction.atomic():  # one run's slow transaction must not hold up the others' leases
                free = mine.select_for_update(skip_locked=True, no_key=True)
                Run.objects.filter(pk__in=free.values("pk")).update(lease_expires_at=expiry())

    def _tick(self) -> None:
        with self._ticking:
            if leases := list(self.held.values()):
                self._watch(leases)
            if self.service and self.stopping_since:
                # This reaches the children of a prefork worker, which get no signal.
                Run.objects.filter(status="running", worker=self.name, hand_back=False).update(hand_back=True)
            elif service := self.service:
                self._sweep(service)

    def _watch(self, leases: list[Lease]) -> None:
        hand_back = dict(sql.values(Run, ("lease", "hand_back"), status__in=("running",), worker=self.name))
        overdue = self.stopping_since and time.monotonic() > self.stopping_since + PATIENCE_SECONDS
        for lease in leases:
            if lease.token not in hand_back:
                lease.stop(LeaseLost())
            elif lease.active_seconds > conf.MAX_ACTIVE_SECONDS:
                self._overtime.start_if_due()
            elif overdue and not lease.is_acting:
                lease.hand_back()
            elif hand_back[lease.token]:
                lease.stop(HandBack())

    def _sweep(self, service: Service) -> None:
        if self._is_due("heartbeat", HEARTBEAT_SECONDS):
            state = {"kind": service.kind, "capacity": service.capacity, "busy": service.busy()}
            if not Worker.objects.filter(pk=self.name).update(seen_at=timezone.now(), **state):
                Worker.objects.exclude(pk__in=Worker.objects.alive()).delete()
                Worker.objects.create(name=self.name, **state)
        if self._is_due("take", TAKE_SECONDS):
            service.offer(sweep.due_runs(2 * service.capacity))
            for chore in self._sweeps:
                chore.start_if_due()
            chores.start_due()

    def _recover(self) -> None:
        # A database that stood still raised no error, but nobody could renew a lease either.
        if time.monotonic() > self._recovered_at + TAKE_SECONDS + conf.LEASE_SECONDS / 2:
            time.sleep(PATIENCE_SECONDS)
        self._recovered_at = time.monotonic()
        if self._is_due("recover", 0):
            sweep.recover_abandoned(self.held)

    def _end_overtime(self) -> None:
        """The limit is enforced from outside, because the run's own thread may be stuck."""
        limit = out_of_time()
        for lease in list(self.held.values()):
            if lease.active_seconds > conf.MAX_ACTIVE_SECONDS:
                stop(lease.run.pk, Ending("failed", limit.code, limit.message), Q(lease=lease.token))
                lease.stop(LeaseLost())


keeper = Keeper()
