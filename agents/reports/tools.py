"""How often each tool is called, and how often that goes wrong."""

from datetime import timedelta
from typing import Any

from django.db.models import Sum

from agents import hooks, signals
from agents.accounting import totals
from agents.accounting.totals import today
from agents.models import Step
from agents.models.run_totals import ToolTotal

# These say nothing about a tool, and a name that a model made up must not get a row.
NOT_COUNTED = frozenset(
    {"unknown_tool", "dry_run", "rejected", "approval_expired", "replayed", "not_recorded"}
)


# After the commit: calls that end together would otherwise lock their rows in any order, and deadlock.
@hooks.after(signals.tool_called)
def count_call(step: Step, **_: Any) -> None:
    if step.error_code not in NOT_COUNTED:
        amounts = {"calls": 1, "errors": int(step.status != "succeeded")}
        totals.add(ToolTotal, {"day": today(), "tool": step.key}, amounts)


def error_rates(days: int = 30) -> dict[str, tuple[int, int]]:
    """Calls and errors by tool name, today included. A tool that was not called is missing."""
    rows = ToolTotal.objects.filter(day__gt=today() - timedelta(days=days))
    sums = rows.values_list("tool").annotate(Sum("calls"), Sum("errors"))
    return {tool: (int(calls), int(errors)) for tool, calls, errors in sums}
