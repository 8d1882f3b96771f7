"""Periodic work that features give to the workers. Every worker runs it, so it must be safe in parallel."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from django.db import connections

from tools.plumbing.connections import is_outage

logger = logging.getLogger("steward.engine")


@dataclass
class Chore:
    function: Callable[[], object]
    seconds: float
    due: float = 0

    def start_if_due(self) -> None:
        """On a thread of its own, so that a slow one delays nothing but its own next turn."""
        if time.monotonic() >= self.due:
            self.due = float("inf")
            threading.Thread(target=self._do, name="steward-chore", daemon=True).start()

    def _do(self) -> None:
        try:
            self.function()
        except Exception as error:
            logger.error("The chore %s failed: %s", self.function, error, exc_info=not is_outage(error))
        finally:
            connections.close_all()
            self.due = time.monotonic() + self.seconds


_chores: list[Chore] = []


def every(seconds: float, function: Callable[[], object]) -> None:
    _chores.append(Chore(function, seconds))


def start_due() -> None:
    for chore in _chores:
        chore.start_if_due()
