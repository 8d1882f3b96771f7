"""How much work one text may cause."""

from collections.abc import Iterator
from contextlib import contextmanager

from agents.conf import conf
from tools.plumbing.time_limit import TooSlow, seconds_left, time_limit

# A table of one-digit cells takes two steps for each character, and prose a tenth of one.
STEPS_PER_CHAR = 3
FREE_STEPS = 5000
STEPS_BETWEEN_CLOCKS = 50


class TooCostly(Exception):
    pass


class Allowance:
    """Steps keep the work in proportion to the text. The clock catches steps that are slow."""

    def __init__(self, text: str) -> None:
        self._steps = self._next_clock = FREE_STEPS + STEPS_PER_CHAR * len(text)
        self.colouring_seconds = conf.MAX_RENDER_SECONDS

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise TooCostly
        if self._steps < self._next_clock:
            self._next_clock = self._steps - STEPS_BETWEEN_CLOCKS
            seconds_left()


@contextmanager
def allowance_for(text: str) -> Iterator[dict[str, Allowance]]:
    """Gives the parser's environment. Raises `TooCostly`."""
    try:
        with time_limit(conf.MAX_RENDER_SECONDS):
            yield {"allowance": Allowance(text)}
    except TooSlow:
        raise TooCostly from None
