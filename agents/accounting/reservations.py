"""Compares what budgets hold in reserve with the model calls that are under way."""

from collections import defaultdict
from decimal import Decimal

from django.db import transaction

from agents.conf import conf
from agents.models import BudgetUse, Step
from agents.models.step import OPEN
from tools.plumbing import sql

Reserved = tuple[Decimal, int]  # cost and tokens


def release_unclaimed() -> list[BudgetUse]:
    """Returns the counts that were wrong."""
    reserving = list(BudgetUse.objects.exclude(reserved_tokens=0, reserved_cost__range=(-1e-10, 1e-10)))
    claimed = _claimed() if reserving else {}
    doubtful = [use for use in reserving if (use.reserved_cost, use.reserved_tokens) != claimed[use.pk]]
    return [use for use in doubtful if _correct(use.pk)]


@transaction.atomic
def _correct(pk: int) -> bool:
    # A call changes this row in the same transaction as its step, so under the row's lock the two agree.
    row = {"pk": pk}
    sql.update(BudgetUse, row, {"reserved_tokens": 0}, adding=True, idle_seconds=conf.LEASE_SECONDS / 2)
    use, (cost, tokens) = sql.first(BudgetUse, pk=pk), _claimed()[pk]
    if use is None or (use.reserved_cost, use.reserved_tokens) == (cost, tokens):
        return False
    sql.update(BudgetUse, row, {"reserved_cost": cost, "reserved_tokens": tokens})
    return True


def _claimed() -> dict[int, Reserved]:
    claimed: dict[int, Reserved] = defaultdict(lambda: (Decimal(0), 0))
    for (given,) in sql.values(Step, ("input",), status__in=OPEN, status="running"):
        reserved = given.get("reserved", {"uses": []})
        for pk in reserved["uses"]:
            cost, tokens = claimed[pk]
            claimed[pk] = cost + Decimal(reserved["cost"]), tokens + reserved["tokens"]
    return claimed
