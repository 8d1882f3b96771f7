"""Holds a model call against its budgets, inside the transaction that stores its step."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any

from django.db import IntegrityError
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.accounting import counts
from agents.accounting.pricing import highest_price
from agents.accounting.totals import today
from agents.conf import conf
from agents.definitions.configuration import PresetSpec
from agents.errors import RunFailed
from agents.models import Budget, Run, Snapshot, Step
from agents.models.budget import TOTAL
from agents.principals import Principal
from tools.plumbing import sql


class FullyReserved(Exception):
    """Only reservations fill a budget, so there may be room once those calls have ended."""


def candidates(key_id: Any, job: str) -> list[Budget]:
    """All but those of other API keys and other jobs, in the order in which their counts are locked."""
    found = sql.select(Budget, key=None, job=None)
    found += sql.select(Budget, key=key_id) if key_id else []
    found += sql.select(Budget, job=job) if job else []
    return sorted(found, key=lambda budget: budget.pk)


def applying_to(runs: Sequence[Run], preset: PresetSpec, principal: Principal) -> list[Budget]:
    """`runs` is a run and its ancestors, root first: a child spends from their agents' budgets too."""
    agents, key = {run.agent for run in runs}, runs[0].api_key_id
    applies = {
        "site": lambda budget: True,
        "agent": lambda budget: budget.agent in agents,
        "preset": lambda budget: budget.preset_id == preset.id,
        "group": lambda budget: principal.is_in_groups(pk=budget.group_id),
        "key": lambda budget: key is not None and budget.key_id == key,
        "user": lambda budget: principal.is_person and not principal.visitor,
        "visitors": lambda budget: principal.visitor is not None,
        "job": lambda budget: True,  # no other job's is a candidate
    }
    found = candidates(key, runs[0].job)
    if principal.visitor and _set_default_cap(found):
        found = candidates(key, runs[0].job)
    return [budget for budget in found if applies[budget.scope](budget)]


def _set_default_cap(budgets: Sequence[Budget]) -> bool:
    """Unless staff have capped visitors. It is a budget like any other, so that they can see it."""
    caps, tokens = [budget for budget in budgets if budget.caps_visitors], conf.VISITOR_TOKENS_PER_DAY
    if any(not cap.is_default or cap.tokens == tokens for cap in caps):
        return False
    default = caps[0] if caps else Budget(scope="visitors", period="day", is_default=True)
    default.tokens = tokens
    with suppress(IntegrityError):  # another run was quicker
        default.save()
    return True


def reserve(budgets: Sequence[Budget], runs: Sequence[Run], step: Step, preset: PresetSpec) -> None:
    """Raises `RunFailed` if a budget is spent, and `FullyReserved` if the call must wait.

    Either must roll the transaction back.
    """
    tokens = step.input["estimate"], step.input["max_output_tokens"] or step.input["expected_output"]
    cost = highest_price(preset, *tokens)
    if cost is None and any(budget.cost is not None for budget in budgets):
        raise RunFailed(
            "price_unknown",
            _("A budget applies here, but this model's price is unknown. An administrator must enter it."),
            f"Enter the prices of the preset {preset.key!r} (0 if it is free), or budget in tokens.",
        )
    share = {"reserved_cost": cost or Decimal(0), "reserved_tokens": sum(tokens)}
    uses, spent, full = [], [], False
    for budget in budgets:
        if budget.period == "run":
            spent += [budget] if _is_spent_by_run(budget, runs) else []
            full = full or _is_filled_by_siblings(budget, runs)
        # Reserved before it is checked, in one statement, since every run waits for this row.
        elif use := counts.add(budget, runs[0].user_id, today(), share):
            uses.append(use)
            by_others = use.reserved_cost - (cost or 0), use.reserved_tokens - sum(tokens)
            # Visitors leave the end of a budget that everyone shares to those who are signed in.
            most = 1 - conf.RESERVED_SHARE * bool(runs[0].visitor_id and budget.scope in ("site", "preset"))
            full = full or budget.share(use.cost + by_others[0], use.tokens + by_others[1]) >= most
            spent += [budget] if budget.share(use.cost, use.tokens) >= most else []
    if spent:  # the one that renews last says truly when to come back
        raise _exceeded(max(spent, key=lambda b: date.min if b.period == "run" else b.renews_on(today())))
    if full:
        raise FullyReserved
    step.input["reserved"] = {"uses": [use.pk for use in uses], "cost": str(cost or 0), "tokens": sum(tokens)}


def preset_id(config: Snapshot, key: str) -> int | None:
    """The preset that a run knows by this key. It may have been renamed since."""
    return config.content["presets"].get(key, {}).get("id")


def _is_spent_by_run(budget: Budget, runs: Sequence[Run]) -> bool:
    run = next((run for run in runs if run.agent == budget.agent), runs[0])
    # The run's own totals are at hand, and nearly always show that there is room.
    is_known = run.cost is not None or budget.cost is None
    if is_known and budget.share(run.cost or Decimal(0), run.input_tokens + run.output_tokens) < 1:
        return False
    # But they include the calls of other presets, and one call without a price makes their cost unknown.
    tree = generation = [run.pk]
    while generation := list(Run.objects.filter(parent__in=generation).values_list("pk", flat=True)):
        tree = tree + generation
    steps = Step.objects.filter(run__in=tree).exclude(preset="")
    cost, tokens = Decimal(0), 0
    for config, key, paid, *used in steps.values_list(
        "run__config", "preset", "cost", "input_tokens", "output_tokens"
    ):
        if budget.scope != "preset" or preset_id(Snapshot.load(config), key) == budget.preset_id:
            cost, tokens = cost + (paid or 0), tokens + sum(used)
    return budget.share(cost, tokens) >= 1


def _is_filled_by_siblings(budget: Budget, runs: Sequence[Run]) -> bool:
    """Only children make several calls at once. Their root is locked, so their steps can be the count."""
    calls = Step.objects.filter(run__root=runs[0], status="running").exclude(preset="") if runs[1:] else None
    held = [step.input["reserved"] for step in calls or () if "reserved" in step.input]
    run = next((run for run in runs if run.agent == budget.agent), runs[0])
    cost = sum((Decimal(each["cost"]) for each in held), run.cost or Decimal(0))
    tokens = run.input_tokens + run.output_tokens + sum(each["tokens"] for each in held)
    return bool(held) and budget.share(cost, tokens) >= 1


def _exceeded(budget: Budget) -> RunFailed:
    """Anyone may read the message, so only the detail for staff has names and amounts."""
    if budget.period == "run":
        message = _("This run has used up its budget. The budget renews with each new run.")
    elif budget.period == TOTAL:
        message = _("This job has reached its cap. Raise the cap to go on.")
    else:
        message = {
            "site": _("This site's budget is used up. It renews on %s."),
            "agent": _("The budget for this agent is used up. It renews on %s."),
            "preset": _("The budget for this model is used up. It renews on %s."),
            "group": _("Your group's budget is used up. It renews on %s."),
            "key": _("The budget for this API key is used up. It renews on %s."),
            "user": _("Your own budget is used up. It renews on %s."),
            "visitors": _("The budget for visitors is used up. Log in, or come back after %s."),
            "job": _("The budget for this job is used up. It renews on %s."),
        }[budget.scope]
        message %= f"{budget.renews_on(today()).isoformat()} 00:00 {timezone.get_default_timezone_name()}"
    return RunFailed("budget_exceeded", message, f"The budget “{budget}” is used up.")
