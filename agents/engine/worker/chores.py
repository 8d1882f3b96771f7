"""Periodic work that features give to the workers. Every worker runs it, so it must be safe in parallel."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from django.db import connections

logger = logging.getLogger("steward.engine")


@dataclass
class Chore:
    function: Callable[[], object]
    seconds: float
    due: float = 0

    def do(self) -> None:
        try:
            self.function()
        except Exception:
            logger.exception("The periodic task %s failed.", self.function)
        finally:
            connections.close_all()
            self.due = time.monotonic() + self.seconds


_chores: list[Chore] = []


def every(seconds: float, function: Callable[[], object]) -> None:
    _chores.append(Chore(function, seconds))


def start_due() -> None:
    """Each on a thread of its own, so that a slow one delays neither leases nor runs."""
    for chore in _chores:
        if time.monotonic() >= chore.due:
            chore.due = float("inf")
            threading.Thread(target=chore.do, name="steward-chore", daemon=True).start()
