"""Books a finished model call: against its budgets, and in the daily totals."""

import hashlib

from django.db.models import F

from agents.engine import budgets
from agents.models import Run, Spending, Step


def book(run: Run, step: Step) -> None:
    budgets.settle(step)
    identity = {
        "day": budgets.today(),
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
    pk = hashlib.sha256(repr([str(value) for value in identity.values()]).encode()).hexdigest()[:32]
    additions = {name: F(name) + amount for name, amount in amounts.items() if amount}
    if not Spending.objects.filter(pk=pk).update(**additions):
        Spending.objects.bulk_create([Spending(pk=pk, **identity)], ignore_conflicts=True)
        Spending.objects.filter(pk=pk).update(**additions)
