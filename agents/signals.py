"""Signals for the host site. Each is sent after the commit, and a receiver that raises harms no run."""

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
