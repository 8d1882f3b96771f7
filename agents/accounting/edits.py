"""Keeps the counts true when a budget is saved, or a group's members change, by whatever code."""

import secrets
from collections.abc import Collection
from decimal import Decimal
from typing import Any

from django.contrib.auth import get_user_model
from django.db import connection
from django.db.models import QuerySet, Value
from django.db.models.functions import Concat, Right
from django.db.models.signals import m2m_changed, post_save, pre_delete, pre_save
from django.dispatch import receiver

from agents.accounting import counts
from agents.accounting.totals import today
from agents.models import Budget, BudgetUse, Spending

MAILS_AT_ONCE = 10  # a budget for each user can stop thousands of them with one edit


@receiver([pre_save, pre_delete], sender=Budget)
def hold_bookings(instance: Budget, **_: Any) -> None:
    """Until the edit commits. A call is then either in the totals that it reads, or booked in sight of it."""
    if connection.vendor == "postgresql":  # SQLite has one writer at a time
        tables = ", ".join(model._meta.db_table for model in (Spending, BudgetUse))
        with connection.cursor() as cursor:
            cursor.execute(f"LOCK TABLE {tables} IN SHARE ROW EXCLUSIVE MODE")
    vars(instance)["_as_stored"] = Budget.objects.filter(pk=instance.pk).first()


@receiver(post_save, sender=Budget)
def count_anew(instance: Budget, raw: bool, **_: Any) -> None:
    before = vars(instance).pop("_as_stored")
    if raw:  # a fixture brings its own counts
        return
    _close(Spending.objects.filter(job=instance.job) if instance.job else Spending.objects.all())
    budget = Budget.objects.get(pk=instance.pk)  # `update_fields` may have left some changes out
    if budget.period == "run":
        return
    uses = budget.uses.filter(start=budget.period_start(today()))
    if budget.scope == "user":
        uses = uses.filter(subject__startswith=f"{counts.subject_of(budget)} ")
    else:
        uses = uses.filter(subject=counts.subject_of(budget))
    is_same_count = before and counts.subject_of(before) == counts.subject_of(budget)
    if not is_same_count:
        _recount(budget, uses)
    for rank, use in enumerate(sorted(uses, key=lambda use: -use.share)):
        use.worth_a_mail = rank < MAILS_AT_ONCE
        counts.announce(use, before.share(use.cost, use.tokens) if is_same_count else 0)


def _recount(budget: Budget, uses: QuerySet[BudgetUse]) -> None:
    """Rows from an earlier time with this subject are kept, since calls under way have reserved in them."""
    uses.update(cost=Decimal(0), tokens=0)
    start, spent = budget.period_start(today()), counts.spent(budget, today())
    BudgetUse.objects.bulk_create(
        [BudgetUse(budget=budget, start=start, subject=subject, **sums) for subject, sums in spent.items()],
        batch_size=1000,
        update_conflicts=True,
        unique_fields=["budget", "start", "subject"],
        update_fields=["cost", "tokens"],
    )


def note_membership(
    instance: Any, action: str, reverse: bool, pk_set: Collection[Any] | None, **_: Any
) -> None:
    """What has been spent stays with the groups that it was spent in."""
    if action.startswith("post_"):
        users = pk_set if reverse else [instance.pk]  # unknown when a group is emptied
        _close(Spending.objects.all() if users is None else Spending.objects.filter(user__in=users))


def _close(rows: QuerySet[Spending]) -> None:
    """Under another key a total takes no more calls. The next starts one, with its groups and budgets."""
    key = Concat(Value(secrets.token_hex(6)), Right("id", 20))
    rows.filter(day__gte=today(), uses__isnull=False).update(id=key, uses=None)


if _groups := getattr(get_user_model(), "groups", None):
    m2m_changed.connect(note_membership, sender=_groups.through)
