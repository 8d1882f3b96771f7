"""Child runs side by side. They think and read at once, but act in the order in which they were asked.

A child may change something, or ask for approval, only once all before it have ended. So changes come in the
same order as if the children ran one after another, and a tree waits for one decision at a time.
"""

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import NamedTuple, NoReturn

from django.db import connections

from agents.engine.journal.interrupts import GaveWay, Interrupt, LeaseLost
from agents.engine.journal.lease import Lease
from agents.providers import Abort
from tools.plumbing.connections import release_connections


class Job(NamedTuple):
    work: Callable[[Lease], None]
    holds_up_reads: bool  # those after it must see what it changes


class Branch(Lease):
    """One child's part in a lease. It shares the run, and has its own waits and its own way out."""

    def __init__(self, trunk: Lease, job: Job, earlier: Sequence["Branch"]) -> None:
        vars(self).update(vars(trunk))
        self.wake, self.abort = threading.Event(), Abort()
        self.interrupt, self.acting, self.branches = None, False, []
        self.trunk, self.job, self.earlier = trunk, job, list(earlier)
        self.has_left = self.is_done = False

    @property
    def active_seconds(self) -> float:
        return self.trunk.active_seconds

    def excuse(self, seconds: float) -> None:
        """Its neighbours may have been working meanwhile."""

    def await_turn(self, *, to_read: bool = False) -> bool:
        has_moved = self.trunk.await_turn(to_read=to_read)
        for other in [each for each in self.earlier if each.job.holds_up_reads or not to_read]:
            while not other.has_left:
                release_connections()
                self.check()
                self.wake.wait(0.1)
                self.wake.clear()
            if not other.is_done:
                self.park(None)
            with contextlib.suppress(ValueError):  # a branch of this one has seen it too
                self.earlier.remove(other)
            has_moved = True
        return has_moved

    def park(self, store: Callable[[], None] | None) -> NoReturn:
        """The tree is parked only when no branch can go further, so that no paid reply is lost."""
        raise GaveWay(store)


class Fork:
    """Its threads are not the worker's, and it needs none of them, so a full pool cannot deadlock it."""

    def __init__(self, trunk: Lease, jobs: Sequence[Job]) -> None:
        self.trunk = trunk
        self.branches: list[Branch] = []
        for job in jobs:
            self.branches.append(Branch(trunk, job, self.branches))
        self.not_begun = deque(self.branches)
        self.stores: dict[Branch, Callable[[], None] | None] = {}  # of those that gave way
        self.faults: list[BaseException] = []

    def run(self, meanwhile: Callable[[], None]) -> None:
        self.trunk.branches = self.branches
        try:
            self.trunk.check()  # an interrupt from before this moment did not reach the branches
            threads = [thread for _ in self.branches if (thread := self._start_thread())]
            try:
                meanwhile()
            except BaseException as fault:
                self._note(fault)
            self._work()
            release_connections()
            for thread in threads:
                thread.join()
        finally:
            self.trunk.branches = []
        if self.faults:
            raise self.faults[0]
        if self.stores:
            self.trunk.park(next(filter(None, map(self.stores.get, self.branches)), None))

    def _start_thread(self) -> threading.Thread | None:
        def work() -> None:
            try:
                self._work()
            finally:
                self.trunk.spare_threads.release()
                connections.close_all()

        if not self.trunk.spare_threads.acquire(blocking=False):
            return None
        thread = threading.Thread(target=copy_context().run, args=[work], name="steward-child", daemon=True)
        try:
            thread.start()
        except RuntimeError:  # the process can have no more
            self.trunk.spare_threads.release()
            return None
        return thread

    def _work(self) -> None:
        """Branches begin in order and wait only for earlier ones, so one thread is enough to end them all."""
        while not (self.faults or self.stores):
            try:
                branch = self.not_begun.popleft()
            except IndexError:
                return
            try:
                branch.job.work(branch)
                branch.is_done = True
            except GaveWay as way:
                self.stores[branch] = way.store
            except BaseException as fault:
                self._note(fault)
            branch.has_left = True
            for other in self.branches:
                other.wake.set()

    def _note(self, fault: BaseException) -> None:
        self.faults.append(fault)
        if not isinstance(fault, Exception):  # it ends the whole tree's turn with this worker
            for branch in self.branches:
                branch.stop(fault if isinstance(fault, Interrupt) else LeaseLost())
