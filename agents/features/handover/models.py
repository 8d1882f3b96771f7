import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models import Conversation


class Handover(models.Model):
    """Without its text it outlives its conversation, for the dashboard."""

    class Cause(models.TextChoices):
        AGENT = "agent", _("The agent asked for a person")
        CUSTOMER = "customer", _("The customer asked for a person")
        STAFF = "staff", _("Staff stepped in")
        FAILURE = "failure", _("The agent failed")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    conversation = models.ForeignKey(Conversation, models.SET_NULL, null=True, related_name="handovers")
    agent = models.CharField(max_length=60)
    cause = models.CharField(max_length=10, choices=Cause)
    reason = models.TextField(blank=True)
    is_first = models.BooleanField()  # of its conversation
    claimed_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="steward_handovers"
    )
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    waiting_since = models.DateTimeField(
        null=True, default=timezone.now
    )  # until claimed, or told that nobody came
    claimed_at = models.DateTimeField(null=True)  # for the first time
    closed_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = _("hand-over")
        verbose_name_plural = _("hand-overs")
        default_permissions = ()
        permissions = [("handle_handover", "Can answer conversations that were handed over")]
        constraints = [
            models.UniqueConstraint(
                fields=["conversation"], condition=models.Q(closed_at=None), name="steward_one_open_handover"
            )
        ]

    def __str__(self) -> str:
        return self.get_cause_display()

    @property
    def status(self) -> str:
        return "closed" if self.closed_at else "claimed" if self.claimed_by_id else "waiting"


class StaffNote(models.Model):
    """Neither the customer nor the model ever gets it."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="staff_notes")
    author = models.CharField(max_length=255)
    text = models.TextField()
    sent_with = models.CharField(max_length=64, blank=True)  # a digest of its idempotency key
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.text[:50]
