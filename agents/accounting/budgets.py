"""Budgets: reserve before a model call, settle after it. Both happen inside the step's transaction."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django.db.models import F, Sum
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import hooks, signals
from agents.accounting.pricing import price
from agents.accounting.totals import today
from agents.definitions.configuration import PresetSpec
from agents.errors import RunFailed
from agents.models import Budget, BudgetUse, Run, Spending, Step
from agents.principals import Principal
from tools.plumbing import sql

WARN_AT = 0.8


class FullyReserved(Exception):
    """Only reservations fill a budget, so there may be room once those calls have ended."""


def applying_to(runs: Sequence[Run], preset: PresetSpec, principal: Principal) -> list[Budget]:
    """`runs` is a run and its ancestors, root first: a child spends from their agents' budgets too."""
    agents, key = {run.agent for run in runs}, runs[0].api_key_id
    candidates = sql.select(Budget, key=None) + (sql.select(Budget, key=key) if key else [])
    applies = {
        "site": lambda budget: True,
        "agent": lambda budget: budget.agent in agents,
        "preset": lambda budget: budget.preset_id == preset.id,
        "group": lambda budget: principal.is_in_groups(pk=budget.group_id),
        "key": lambda budget: key is not None,
        "user": lambda budget: principal.is_person,
    }
    return sorted(
        (budget for budget in candidates if applies[budget.scope](budget)), key=lambda budget: budget.pk
    )


def reserve(budgets: Sequence[Budget], runs: Sequence[Run], step: Step, preset: PresetSpec) -> None:
    """Raises `RunFailed` if a budget is spent, and `FullyReserved` if the call must wait.

    Either must roll the transaction back.
    """
    tokens = step.input["estimate"], step.input["max_output_tokens"]
    cost = price(preset, *tokens)
    if cost is None and any(budget.cost is not None for budget in budgets):
        raise RunFailed(
            "price_unknown",
            _("A budget applies here, but this model's price is unknown. An administrator must enter it."),
            f"Enter the prices of the preset {preset.key!r} (0 if it is free), or budget in tokens.",
        )
    share = {"reserved_cost": cost or Decimal(0), "reserved_tokens": sum(tokens)}
    uses, full = [], False
    for budget in budgets:
        if budget.period == "run":  # a run makes one call at a time, so it needs no reservation
            run = next((run for run in runs if run.agent == budget.agent), runs[0])
            used = run.cost or Decimal(0), run.input_tokens + run.output_tokens
        else:
            # Reserved before it is checked, in one statement, since every run waits for this row.
            uses.append(use := _add_to_use(budget, runs[0], share))
            used = use.cost, use.tokens
            by_others = use.reserved_cost - (cost or 0), use.reserved_tokens - sum(tokens)
            full = full or budget.share(use.cost + by_others[0], use.tokens + by_others[1]) >= 1
        if budget.share(*used) >= 1:
            raise _exceeded(budget)
    if full:
        raise FullyReserved
    step.input["reserved"] = {"uses": [use.pk for use in uses], "cost": str(cost or 0), "tokens": sum(tokens)}


def settle(step: Step, known: Sequence[Budget] = ()) -> None:
    """`known` are budgets that need not be read again."""
    reserved = step.input.get("reserved")
    if not reserved:
        return
    cost, tokens = step.cost or Decimal(0), step.input_tokens + step.output_tokens
    amounts = {"cost": cost, "tokens": tokens}
    amounts |= {"reserved_cost": -Decimal(reserved["cost"]), "reserved_tokens": -reserved["tokens"]}
    # In the order in which they were reserved, which is the same for everyone, so locks cannot cross.
    for pk in reserved["uses"]:
        if use := sql.updated(BudgetUse, {"pk": pk}, amounts, adding=True):
            use.budget = next((budget for budget in known if budget.pk == use.budget_id), None) or use.budget
            before = use.budget.share(use.cost - cost, use.tokens - tokens)
            for mark, event in ((WARN_AT, signals.budget_warning), (1, signals.budget_reached)):
                if before < mark <= use.share:
                    hooks.announce(event, Budget, budget=use.budget, use=use)


def subject_of(budget: Budget, user_id: Any = None) -> str:
    """Editing what a budget applies to gives it another subject, and so a fresh count."""
    target = user_id if budget.scope == "user" else budget.agent or budget.preset_id or budget.group_id
    return f"{budget.period} {budget.scope} {target or budget.key_id or ''}".strip()


def spent(budget: Budget, user_id: Any = None) -> dict[str, Any]:
    """The `cost` and `tokens` of this period so far, from the daily totals."""
    rows = Spending.objects.filter(day__gte=budget.period_start(today()))
    match budget.scope:
        case "agent":
            rows = rows.filter(agent=budget.agent)
        case "preset" if budget.preset:
            rows = rows.filter(preset=budget.preset.key)
        case "group":
            rows = rows.filter(user__groups=budget.group_id)
        case "key":
            rows = rows.filter(key=budget.key_id)
        case "user":
            rows = rows.filter(user=user_id)
    return rows.aggregate(
        cost=Sum("cost", default=Decimal(0)), tokens=Sum(F("input_tokens") + F("output_tokens"), default=0)
    )


def _add_to_use(budget: Budget, run: Run, amounts: dict[str, Any]) -> BudgetUse:
    identity = {"start": budget.period_start(today()), "subject": subject_of(budget, run.user_id)}
    while not (use := sql.updated(BudgetUse, {"budget": budget.pk, **identity}, amounts, adding=True)):
        # A budget that is added in the middle of its period starts from what has been spent already.
        sql.insert(BudgetUse(budget=budget, **identity, **spent(budget, run.user_id)), ignore_conflicts=True)
    return use


def _exceeded(budget: Budget) -> RunFailed:
    if budget.period == "run":
        message = _("This run has used up its budget. The budget renews with each new run.")
    else:
        renewal = f"{budget.renews_on(today()).isoformat()} 00:00 {timezone.get_default_timezone_name()}"
        message = _("The budget for this agent is used up. It renews on %s.") % renewal
    return RunFailed("budget_exceeded", message, f"The budget “{budget}” is used up.")
