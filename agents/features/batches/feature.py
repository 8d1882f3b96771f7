from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, OuterRef, Q
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils.translation import gettext_lazy as _

from agents.feature import Feature
from agents.features.batches.models import Batch, BatchRow
from agents.models import Run
from agents.retention.erasing import WITH_TEXT
from agents.retention.purging import Rule, cutoff, delete
from agents.services.configuration.job_budgets import set_budget


def retention() -> Iterator[Rule]:
    if before := cutoff("KEEP_CONVERSATIONS_DAYS"):
        recent = Run.objects.filter(batch_rows__batch=OuterRef("pk")).exclude(finished_at__lt=before)
        yield Rule("Bulk runs", Batch.objects.filter(~Exists(recent), created_at__lt=before), delete, 20)
        # A retry keeps the batch for longer than its earlier runs keep their text.
        holding = BatchRow.objects.filter(Q(snapshot__isnull=False) | Q(applied__isnull=False))
        due = holding.exclude(run__purged__in=WITH_TEXT)
        yield Rule(
            "Values of rows in bulk runs", due, lambda rows: rows.update(snapshot=None, applied=None), 35
        )


@receiver(post_delete, sender=Batch)
def remove_cap(instance: Batch, **_: Any) -> None:
    set_budget(instance.job, cost=None, tokens=None)


feature = Feature(
    index={"activity": {"Batch": _("An agent at work on many records at once.")}},
    origins=["bulk"],
    retention=retention,
    forget_user=lambda user: Batch.objects.filter(user=user.pk).delete(),
)
