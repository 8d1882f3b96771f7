from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


def in_a_day() -> datetime:
    return timezone.now() + timedelta(days=1)


class DueRow(models.Model):
    """Work that outlasts a crash. A `WorkQueue` attempts it until it succeeds or its time is up."""

    class Status(models.TextChoices):
        PENDING = "pending", _("Pending")
        DELIVERED = "delivered", _("Delivered")
        FAILED = "failed", _("Given up")

    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.PENDING)
    attempts = models.PositiveIntegerField(_("attempts"), default=0)
    claim = models.UUIDField(null=True)  # of the attempt that may record its result
    result = models.CharField(_("last result"), max_length=300, blank=True)
    created_at = models.DateTimeField(_("happened"), default=timezone.now, db_index=True)
    attempted_at = models.DateTimeField(_("last attempt"), null=True)
    due_at = models.DateTimeField(_("next attempt"), null=True, default=timezone.now)
    give_up_at = models.DateTimeField(default=in_a_day)

    class Meta:
        abstract = True
