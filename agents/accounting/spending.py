"""Books a finished model call: in the daily totals, and against the budgets that cover those.

A budget may be added or edited during the call, and reading the budgets again would cost every call a
query. So a daily total remembers the counts that it feeds, and an edit closes the day's totals.
"""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from agents.accounting import budgets, counts, totals
from agents.models import ApiKey, Budget, BudgetUse, Run, Spending, Step
from agents.models.money import money_text
from tools.plumbing import sql


def book(run: Run, step: Step, known: Sequence[Budget] = ()) -> None:
    """`known` are budgets that need not be read again, unless their limits have changed."""
    reserved = step.input.get("reserved", {"uses": []})
    fed = dict(_add_to_total(run, step, reserved["uses"]).uses)
    cost, tokens = step.cost or Decimal(0), step.input_tokens + step.output_tokens
    # In the order of their budgets, which is the same for everyone, so locks cannot cross.
    for pk in dict.fromkeys([*fed, *reserved["uses"]]):
        amounts: dict[str, Any] = {"cost": cost, "tokens": tokens} if pk in fed else {}
        if pk in reserved["uses"]:
            amounts |= {"reserved_cost": -Decimal(reserved["cost"]), "reserved_tokens": -reserved["tokens"]}
        if (use := sql.updated(BudgetUse, {"pk": pk}, amounts, adding=True)) and pk in fed:
            unchanged = (each for each in known if each.pk == use.budget_id and _limits(each) == fed[pk])
            use.budget = next(unchanged, None) or use.budget
            counts.announce(use, use.budget.share(use.cost - cost, use.tokens - tokens))


def _add_to_total(run: Run, step: Step, reserved_in: list[int]) -> Spending:
    """One query, but for a row's first time."""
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
        "duration_ms": step.duration_ms or 0,
        "input_tokens": step.input_tokens,
        "output_tokens": step.output_tokens,
        "cached_tokens": step.cached_tokens,
        "cost": step.cost or Decimal(0),
    }
    chain = _chain(run)
    identity |= {"job": chain[0].job} if chain[0].job else {}
    tags = [counts.tag("agent", each.agent) for each in chain]
    tags += [counts.tag("preset", budgets.preset_id(run.config, step.preset))]
    tags += [counts.tag("visitors", None)] if run.visitor_id else []
    # With the reservations in the key, even a change that sent no signal leads to a new row.
    pk = totals.key_of([*identity.values(), tags, reserved_in])
    while not (total := sql.updated(Spending, {"pk": pk}, amounts, adding=True)):
        row = Spending(pk, tags="".join([*tags, *_group_tags(run.user)]), **identity)
        if row.key_id and not sql.first(ApiKey, pk=row.key_id):  # deleted since the run began
            row.key_id = None
        sql.insert(row, ignore_conflicts=True)
        if sql.first(Spending, pk=pk, uses=None):  # it is this transaction's own, and still empty
            sql.update(Spending, {"pk": pk}, {"uses": list(_uses_fed_by(row))})
    return total


def _chain(run: Run) -> list[Run]:
    """Root first. A child spends from its ancestors' budgets too."""
    return [*(_chain(run.parent) if run.parent else ()), run]


def _group_tags(user: Any) -> list[str]:
    groups = user.groups.values_list("pk", flat=True) if hasattr(user, "groups") else []
    return [counts.tag("group", pk) for pk in groups]


def _uses_fed_by(total: Spending) -> Iterator[tuple[int, str]]:
    for budget in budgets.candidates(total.key_id, total.job):
        is_fed = budget.period != "run" and counts.covers(budget, total)
        if is_fed and (use := counts.add(budget, total.user_id, total.day, {"tokens": 0})):
            yield use.pk, _limits(budget)


def _limits(budget: Budget) -> str:
    return f"{money_text(budget.cost)} {budget.tokens}"
