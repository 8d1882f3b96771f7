"""Wakes threads one after another, so that they do not all compete for Python's global lock."""

import os
import threading
from collections import OrderedDict


class Bell:
    """Rings once, for one thread."""

    def __init__(self) -> None:
        self._silent = threading.Lock()
        self._silent.acquire()

    def ring(self) -> None:
        self._silent.release()

    def wait(self, seconds: float) -> None:
        self._silent.acquire(timeout=seconds)


class WakeLine:
    """The first bell rings, and the next one only when the first has left."""

    def __init__(self) -> None:
        self._empty()
        os.register_at_fork(after_in_child=self._empty)

    def _empty(self) -> None:
        self._bells: OrderedDict[Bell, None] = OrderedDict()
        self._lock = threading.Lock()

    def join(self, bell: Bell) -> None:
        with self._lock:
            self._bells[bell] = None
            if len(self._bells) == 1:
                bell.ring()

    def leave(self, bell: Bell) -> None:
        """Whether it has rung or not, and even if it never joined."""
        with self._lock:
            was_first = next(iter(self._bells), None) is bell
            self._bells.pop(bell, None)
            if was_first and self._bells:
                next(iter(self._bells)).ring()
