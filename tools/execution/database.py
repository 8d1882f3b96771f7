"""Tool calls take turns at Steward's database.

A call keeps its connection for as long as it lasts. Left alone, slow calls would take every connection, and
leases, journals and pages would queue behind them. SQLite has connections for all, but one lock for writing.
"""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.apps import apps
from django.db import connections, router

from tools.conf import conf
from tools.contract import Effect
from tools.execution.clock import Clock
from tools.plumbing.connections import connecting_in_turn
from tools.plumbing.shares import Shares, current_asker

WITHOUT_A_POOL = 32
SQLITE_POLL_SECONDS = 0.12  # a connection that waits for SQLite's lock looks again every 0.1 s


def home_connection() -> Any:
    """This thread's connection to the database that holds Steward's tables."""
    return connections[router.db_for_write(apps.get_model("steward_tools", "ToolPolicy"))]


def _size() -> int:
    home = home_connection()
    if home.vendor == "sqlite":
        return 1
    pool = getattr(home, "pool", None)
    return conf.TOOL_CONNECTIONS or (
        int(pool.max_size * (1 - conf.RESERVED_SHARE)) if pool else WITHOUT_A_POOL
    )


class _Places:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.shares: Shares[Place] = Shares(_size)


_places = _Places()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_places.reset)


class GivenUp(Exception):
    """Raised into a call that wants a connection after its end."""


class Place:
    """One call's place. Its clock stands still while it waits for that, and then for the connection."""

    def __init__(self, clock: Clock, effect: Effect) -> None:
        self._clock, self._effect, self._asker = clock, effect, current_asker()
        self._answered = threading.Event()
        self._held = self._ended = False

    @contextmanager
    def whenever_connected(self) -> Iterator[None]:
        """Use it on the tool's thread. A call that makes no query never waits."""
        home = home_connection()
        if home.vendor == "sqlite":
            if self._effect == "write":
                self._take()
            yield
            self.step_aside()
            return
        with connecting_in_turn(home, self._entering, self._leave):
            yield

    def end(self) -> None:
        """From any thread: the call is over, or has been given up."""
        self._ended = True
        self._leave()
        self._answered.set()

    def step_aside(self) -> None:
        """After a write's transaction. Hooks that run from here on have no deadline, so they get no place."""
        if self._held and _places.shares.is_wanted and home_connection().vendor == "sqlite":
            # Without a gap, a row of slow calls would keep the lock from every other writer.
            time.sleep(min(self._clock.elapsed(), SQLITE_POLL_SECONDS))
        self._leave()

    @contextmanager
    def _entering(self) -> Iterator[None]:
        with self._clock.paused():
            self._take()
            yield

    def _take(self) -> None:
        with _places.lock:
            if not (self._held or self._ended):
                self._answered.clear()
                _places.shares.enqueue(self, self._asker)
                self._admit()
        self._answered.wait()
        if self._ended and self._effect != "external":  # which may still have to note what it did
            raise GivenUp("The call has timed out or was abandoned.")

    def _leave(self) -> None:
        with _places.lock:
            _places.shares.withdraw(self, self._asker)
            if self._held:
                self._held = False
                _places.shares.give_back(self._asker)
                self._admit()

    @staticmethod
    def _admit() -> None:
        for place, _ in _places.shares.admit():
            place._held = True
            place._answered.set()
