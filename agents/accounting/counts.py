"""A budget's count: the sum of the daily totals that it covers, kept in a row so that a check reads one."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from django.db.models import F, Q, QuerySet, Sum

from agents import hooks, signals
from agents.models import Budget, BudgetUse, Spending
from agents.models.budget import TOTAL
from agents.models.money import SMALLEST
from tools.plumbing import sql

WARN_AT = 0.8


class Standing(NamedTuple):
    budget: Budget
    cost: Decimal
    tokens: int

    @property
    def share(self) -> float:
        return self.budget.share(self.cost, self.tokens)

    @property
    def percent(self) -> int:
        return int(round(self.share * 100, 6))  # down, so that 100% means spent


def subject_of(budget: Budget, user_id: Any = None) -> str:
    """Editing what a budget applies to gives it another subject, and so another row."""
    target = user_id if budget.scope == "user" else budget.target
    return f"{budget.period} {budget.scope} {'' if target is None else target}".strip()


def tag(scope: str, target: Any) -> str:
    """How `Spending.tags` names an agent, a preset, a group or visitors."""
    return f"[{scope} {target}]"


def covers(budget: Budget, total: Spending) -> bool:
    """Whether a new daily total is one of those `covered`, without a query."""
    match budget.scope:
        case "site":
            return True
        case "user":
            return total.user_id is not None
        case "key":
            return total.key_id is not None and total.key_id == budget.key_id
        case "job":
            return total.job == budget.job
    return tag(budget.scope, budget.target) in total.tags


def covered(budget: Budget, day: date) -> QuerySet[Spending]:
    """The daily totals that a budget counts in the period of this day."""
    rows = Spending.objects.filter(day__gte=budget.period_start(day), day__lt=budget.renews_on(day))
    match budget.scope:
        case "site":
            return rows
        case "user":
            return rows.exclude(user=None)
        case "visitors":
            return rows.filter(tags__contains=tag("visitors", None))
        case _ if budget.target is None:
            return rows.none()
        case "key":
            return rows.filter(key=budget.key_id)
        case "job":
            return rows.filter(job=budget.job)
        # Totals that the first release wrote have no tags, so their columns must do.
        case "agent":
            untagged = Q(agent=budget.agent)
        case "preset":
            untagged = Q(preset__in=Budget.objects.filter(pk=budget.pk).values("preset__key"))
        case _:
            untagged = Q(pk__in=rows.filter(tags="", user__groups=budget.group_id))
    return rows.filter(Q(tags__contains=tag(budget.scope, budget.target)) | Q(untagged, tags=""))


def spent(budget: Budget, day: date, **narrowing: Any) -> dict[str, dict[str, Any]]:
    """The `cost` and `tokens` of each subject. A user who has spent nothing is missing."""
    rows = covered(budget, day).filter(**narrowing)
    sums = {"paid": Sum("cost", default=0), "used": Sum(F("input_tokens") + F("output_tokens"), default=0)}
    found: Any = rows.values("user").annotate(**sums) if budget.scope == "user" else [rows.aggregate(**sums)]
    return {
        subject_of(budget, row.get("user")): {
            "cost": Decimal(row["paid"]).quantize(SMALLEST),  # SQLite adds decimals as floats
            "tokens": int(row["used"]),
        }
        for row in found
    }


def add(budget: Budget, user_id: Any, day: date, amounts: Mapping[str, Any]) -> BudgetUse | None:
    """One query, but for a row's first time. None if the budget has been deleted."""
    subject = subject_of(budget, user_id)
    identity = {"start": budget.period_start(day), "subject": subject}
    while not (use := sql.updated(BudgetUse, {"budget": budget.pk, **identity}, amounts, adding=True)):
        if not sql.first(Budget, pk=budget.pk):
            return None
        so_far = spent(budget, day, **{"user": user_id} if budget.scope == "user" else {}).get(subject, {})
        sql.insert(BudgetUse(budget=budget, **identity, **so_far), ignore_conflicts=True)
    return use


def announce(use: BudgetUse, share_before: float) -> None:
    """Send the event for each mark that the count has just passed."""
    if use.budget.period == TOTAL:  # such a cap is meant to be reached, and its job's page says when it is
        return
    for mark, event in ((WARN_AT, signals.budget_warning), (1, signals.budget_reached)):
        if share_before < mark <= use.share:
            hooks.announce(event, Budget, budget=use.budget, use=use)
