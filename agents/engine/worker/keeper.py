"""One thread per process that renews its leases, notices cancellations and, in a worker, sweeps."""

import atexit
import contextlib
import logging
import os
import socket
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from django.db import connection
from django.db.models import Q
from django.utils import timezone

from agents.conf import conf
from agents.engine.journal.ending import Ending, stop
from agents.engine.journal.interrupts import HandBack, LeaseLost
from agents.engine.journal.lease import Lease, expiry, out_of_time
from agents.engine.worker import chores, sweep
from agents.models import Run, Worker
from agents.models.run import RunId
from agents.models.worker import HEARTBEAT_SECONDS
from tools.plumbing.connections import OUTAGES, release_connections

logger = logging.getLogger("steward.engine")

TICK_SECONDS = 0.25
PATIENCE_SECONDS = 3  # for a run to hand itself back, and for others to renew after a database outage


@dataclass(frozen=True)
class Service:
    """How this process takes the runs that the sweep finds."""

    kind: str
    capacity: int
    busy: Callable[[], int]
    submit: Callable[[RunId], None]


class Keeper:
    def __init__(self) -> None:
        self.rename()
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self.held: dict[object, Lease] = {}
        self.service: Service | None = None
        self.stopping_since: float | None = None
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()
        self._ticking = threading.Lock()
        self._due: dict[str, float] = {}

    def rename(self) -> None:
        """Forked children keep the name, which is how a prefork worker's runs are known as its own."""
        self.name = f"{socket.gethostname()[:150]}:{os.getpid()}:{uuid.uuid4().hex[:6]}"

    def serve(self, service: Service) -> None:
        self.service = service
        self._start()

    def claim(self, run_id: RunId, **condition: int) -> Lease | None:
        """The lease is renewed for as long as it stays in `held`."""
        lease = Lease.claim(run_id, self.name, **condition)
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
            if time.monotonic() > until and not any(lease.acting for lease in leases):
                break
            time.sleep(0.02)
        with self._ticking, contextlib.suppress(*OUTAGES):
            if self.service:
                self.service = None
                Worker.objects.filter(pk=self.name).delete()

    def _start(self) -> None:
        with self._lock:
            if self._thread is None:
                self._thread = threading.Thread(target=self._keep, name="steward-keeper", daemon=True)
                self._thread.start()
                atexit.register(self.drain)

    def _keep(self) -> None:
        while True:
            try:
                with self._ticking:
                    self._tick()
            except Exception as error:
                outage = isinstance(error, OUTAGES)
                logger.error("Looking after runs failed: %s", error, exc_info=not outage)
                if outage:  # leases have run out meanwhile through no fault of their holders
                    self._due = {"recover": time.monotonic() + PATIENCE_SECONDS}
            release_connections()
            time.sleep(TICK_SECONDS)

    def _is_due(self, task: str, every: float) -> bool:
        now = time.monotonic()
        due = now >= self._due.get(task, 0)
        if due:
            self._due[task] = now + every
        return due

    def _tick(self) -> None:
        if leases := list(self.held.values()):
            self._watch(leases)
        if service := self.service:
            if self.stopping_since:  # reaches the children of a prefork worker, which get no signal
                Run.objects.filter(status="running", worker=self.name, hand_back=False).update(hand_back=True)
            else:
                self._sweep(service)

    def _watch(self, leases: list[Lease]) -> None:
        mine = Run.objects.filter(status="running", worker=self.name)
        if self._is_due("renew", conf.LEASE_SECONDS / 4):
            mine.filter(lease__in=[lease.token for lease in leases]).update(lease_expires_at=expiry())
        hand_back = dict(mine.values_list("lease", "hand_back"))
        overdue = self.stopping_since and time.monotonic() > self.stopping_since + PATIENCE_SECONDS
        for lease in leases:
            if lease.token not in hand_back:
                lease.stop(LeaseLost())
            elif lease.active_seconds > conf.MAX_ACTIVE_SECONDS:
                limit = out_of_time()  # enforced from here, because the run's own thread may be stuck
                stop(lease.run.pk, Ending("failed", limit.code, limit.message), Q(lease=lease.token))
                lease.stop(LeaseLost())
            elif overdue and not lease.acting:
                lease.hand_back()
            elif hand_back[lease.token]:
                lease.stop(HandBack())

    def _sweep(self, service: Service) -> None:
        if self._is_due("heartbeat", HEARTBEAT_SECONDS):
            state = {"kind": service.kind, "capacity": service.capacity, "busy": service.busy()}
            if not Worker.objects.filter(pk=self.name).update(seen_at=timezone.now(), **state):
                Worker.objects.exclude(pk__in=Worker.objects.alive()).delete()
                Worker.objects.create(name=self.name, **state)
        if self._is_due("recover", 1):
            sweep.recover_abandoned(self.held)
            sweep.expire_approvals()
        if self._is_due("take", 1):
            # Only as many as can start now, or a backlog would be sent round and round.
            for run_id in sweep.due_runs(max(0, service.capacity - service.busy())):
                service.submit(run_id)
            chores.start_due()


keeper = Keeper()
