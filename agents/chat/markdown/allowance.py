"""How much work one text may cause."""

import time

from agents.conf import conf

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
        self._deadline = time.thread_time() + conf.MAX_RENDER_SECONDS
        self.colouring_seconds = conf.MAX_RENDER_SECONDS

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise TooCostly
        if self._steps < self._next_clock:
            self._next_clock = self._steps - STEPS_BETWEEN_CLOCKS
            if time.thread_time() > self._deadline:
                raise TooCostly
