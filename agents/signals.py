"""Signals for the host site. Each is sent after the commit, and a receiver that raises harms no run."""

from collections.abc import Callable
from typing import Any

from asgiref.sync import async_to_sync
from django.dispatch import Signal

run_started = Signal()  # run
run_finished = Signal()  # run
tool_called = Signal()  # run, step
approval_requested = Signal()  # run, approval
approval_decided = Signal()  # run, approval
handed_over = Signal()  # conversation, handover
staff_replied = Signal()  # conversation, message
budget_warning = Signal()  # budget, use
budget_reached = Signal()  # budget, use


class _Recording(Signal):
    def each_receiver(self, sender: type) -> list[Callable[..., Any]]:
        """`send` would stop at the first that raises, and could not undo what that one wrote."""
        plain, coroutines = self._live_receivers(sender) if self.receivers else ([], [])
        return [*plain, *map(async_to_sync, coroutines)]


# Sent inside the transaction, with `event` (one of the above) and its arguments, for rows that must commit
# together with the event.
recording = _Recording()
