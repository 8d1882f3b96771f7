from collections.abc import Iterator

from django.db.models import Exists, OuterRef
from django.utils.translation import gettext_lazy as _

from agents.feature import Feature
from agents.features.batches.models import Batch
from agents.models import Run
from agents.retention.purging import Rule, cutoff, delete


def retention() -> Iterator[Rule]:
    if before := cutoff("KEEP_CONVERSATIONS_DAYS"):
        recent = Run.objects.filter(batch_rows__batch=OuterRef("pk")).exclude(finished_at__lt=before)
        yield Rule("Bulk runs", Batch.objects.filter(~Exists(recent), created_at__lt=before), delete, 20)


feature = Feature(
    index={"activity": {"Batch": _("An agent at work on many records at once.")}},
    origins=["bulk"],
    retention=retention,
    forget_user=lambda user: Batch.objects.filter(user=user.pk).delete(),
)
