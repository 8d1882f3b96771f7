"""The time that a call has left."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Clock:
    """It stands still until it is started, and while the call waits in a queue. Any thread may read it."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.started = False
        self._reading: tuple[float, float | None] = 0.0, None  # the time used, and since when it runs on

    @property
    def running(self) -> bool:
        return self._reading[1] is not None

    def elapsed(self) -> float:
        used, since = self._reading
        return used if since is None else used + time.monotonic() - since

    def remaining(self) -> float:
        return max(0.0, self.seconds - self.elapsed())

    def start(self) -> None:
        self.started, self._reading = True, (self.elapsed(), time.monotonic())

    @contextmanager
    def paused(self) -> Iterator[None]:
        was_running, self._reading = self.running, (self.elapsed(), None)
        try:
            yield
        finally:
            if was_running:
                self.start()
