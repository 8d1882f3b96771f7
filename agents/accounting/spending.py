"""Books a finished model call: against its budgets, and in the daily totals."""

from collections.abc import Sequence

from agents.accounting import budgets, totals
from agents.models import Budget, Run, Spending, Step


def book(run: Run, step: Step, known: Sequence[Budget] = ()) -> None:
    budgets.settle(step, known)
    identity = {
        "day": totals.today(),
        "agent": step.agent,
        "user_id": run.user_id,
        "key_id": run.api_key_id,
        "preset": step.preset,
        "model": step.model,
        "module": step.module,
        "action": step.action,
    }
    amounts = {
        "calls": 1,
        "failed_calls": int(step.status == "failed"),
        "unpriced_calls": int(step.cost is None),
        "estimated_calls": int(step.estimated),
        "duration_ms": step.duration_ms,
        "input_tokens": step.input_tokens,
        "output_tokens": step.output_tokens,
        "cached_tokens": step.cached_tokens,
        "cost": step.cost,
    }
    totals.add(Spending, identity, amounts)
