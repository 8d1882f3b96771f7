"""Signals for the host site. Each is sent after the commit, and a receiver that raises harms no run."""

from typing import Any

from django.db import transaction
from django.dispatch import Signal

run_started = Signal()  # run
run_finished = Signal()  # run
tool_called = Signal()  # run, step
approval_requested = Signal()  # run, approval
approval_decided = Signal()  # run, approval
budget_warning = Signal()  # budget, use
budget_reached = Signal()  # budget, use

# Sent inside the transaction, with `event` (one of the above) and its arguments, for features whose
# own rows must commit together with the event.
recording = Signal()


def announce(event: Signal, sender: type, **arguments: Any) -> None:
    recording.send(sender, event=event, **arguments)
    transaction.on_commit(lambda: event.send_robust(sender, **arguments))
