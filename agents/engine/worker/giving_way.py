"""Someone's many runs give way to other people's few.

A worker's threads share one core, and a run does nearly all its computing while it holds a database
connection. Left alone, a person with one run would queue behind a burst of hundreds at each of its steps.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from agents.conf import conf
from tools.execution.database import home_connection
from tools.plumbing.connections import connecting_in_turn

FEW = 4  # runs of one asker in this worker
COURTESY_SECONDS = 1
# A run that keeps its connection for longer is waiting for something, and must not keep others out.
WORK_SECONDS = 0.05


class GivingWay:
    """All who have many runs share `REQUESTS_AT_ONCE` places, or a quarter after anyone else's step."""

    def __init__(self) -> None:
        self._front = threading.Lock()  # so that a free place wakes one thread, and not all
        self._left = threading.Condition()
        self._working: dict[int, float] = {}  # until when each thread counts
        self._courteous_until = 0.0

    def on_this_thread(self, askers_runs: Callable[[], int]) -> AbstractContextManager[None]:
        home = home_connection()
        if home.vendor == "sqlite":  # whose connections are never given back
            return nullcontext()
        return connecting_in_turn(home, lambda: self.entering(askers_runs()), self.leave)

    @contextmanager
    def entering(self, askers_runs: int) -> Iterator[None]:
        if askers_runs <= FEW:
            self._courteous_until = time.monotonic() + COURTESY_SECONDS
        else:
            with self._front, self._left:
                while not self._has_room():
                    self._left.wait(WORK_SECONDS)
                self._working[threading.get_ident()] = time.monotonic() + WORK_SECONDS
        yield

    def leave(self) -> None:
        with self._left:
            if self._working.pop(threading.get_ident(), None):
                self._left.notify()

    def _has_room(self) -> bool:
        now = time.monotonic()
        self._working = {thread: until for thread, until in self._working.items() if now < until}
        return len(self._working) < conf.REQUESTS_AT_ONCE / (4 if now < self._courteous_until else 1)
