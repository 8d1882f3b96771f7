"""A limit on the processor time of a computation, which also keeps a long one out of other threads' way."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tools.conf import conf
from tools.plumbing.connections import release_connections

LONG_SECONDS = 0.05
# Left alone, a busy thread makes each other thread wait 5 ms after every query.
SLICE_SECONDS = 0.0005
PATIENCE = 10  # it ends after so many times its limit, however little it was allowed to work


class TooSlow(Exception):
    def __init__(self, culprit: str = "The schema") -> None:
        super().__init__(f"{culprit} took more than {conf.MAX_CHECK_SECONDS:g} s (MAX_CHECK_SECONDS).")


class Limit:
    def __init__(self, seconds: float) -> None:
        now = time.thread_time()
        self._seconds, self._deadline, self._next_rest = seconds, now + seconds, now + LONG_SECONDS
        self._last_moment = float("inf")

    def seconds_left(self) -> float:
        """Raises `TooSlow` if there are none."""
        now = time.thread_time()
        if now >= self._deadline:
            raise TooSlow
        if now >= self._next_rest:
            self._rest()
            self._next_rest = time.thread_time() + SLICE_SECONDS
        return self._deadline - now

    def _rest(self) -> None:
        """All long computations together get about half of the interpreter."""
        if self not in _long:
            _long.add(self)
            self._last_moment = time.monotonic() + PATIENCE * self._seconds
            release_connections()
        if time.monotonic() > self._last_moment:
            raise TooSlow
        time.sleep(SLICE_SECONDS * (2 * len(_long) - 1))


_long: set[Limit] = set()
current: ContextVar[Limit] = ContextVar("limit")


@contextmanager
def time_limit(seconds: float | None = None) -> Iterator[None]:
    limit = Limit(conf.MAX_CHECK_SECONDS if seconds is None else seconds)
    token = current.set(limit)
    try:
        yield
    finally:
        current.reset(token)
        _long.discard(limit)


def seconds_left() -> float:
    """Call it often, and only inside `time_limit`. Raises `TooSlow`."""
    return current.get().seconds_left()
