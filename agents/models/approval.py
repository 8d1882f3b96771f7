import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models import wording
from agents.models.run import Run
from agents.models.step import Step
from tools.plumbing.fields import JSONTextField


class Approval(models.Model):
    class Status(models.TextChoices):
        PENDING = "pending", wording.PENDING
        APPROVED = "approved", _("Approved")
        REJECTED = "rejected", _("Rejected")
        EXPIRED = "expired", wording.EXPIRED
        CANCELLED = "cancelled", wording.CANCELLED

    class Approver(models.TextChoices):
        USER = "user", _("The person who asked")
        STAFF = "staff", _("Staff")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    run = models.ForeignKey(Run, models.CASCADE, related_name="all_approvals")  # the root of its tree
    position = models.PositiveIntegerField()  # of the root's step that waits for it
    step = models.ForeignKey(Step, models.CASCADE, related_name="approvals")
    tool = models.CharField(_("tool"), max_length=200)
    label = models.CharField(max_length=200)
    arguments = JSONTextField(_("arguments"))
    changes = JSONTextField(default=list)  # from the tool's `preview`
    # A card never changes under the person who reads it. If the call would now do something else, or needs
    # another approver, the approval is outdated, and a new one holds what this one said.
    outdated = models.BooleanField(default=False, db_default=False)
    earlier_changes = JSONTextField(null=True)
    edition = models.CharField(max_length=64, default="", db_default="")  # the tool's
    approver = models.CharField(_("approver"), max_length=10, choices=Approver)
    approver_permission = models.CharField(max_length=200, blank=True)
    why = models.TextField(_("why it needs approval"))
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.PENDING)
    reason = models.TextField(_("reason"), blank=True)  # the decider's
    decided_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        related_name="steward_decisions",
        verbose_name=_("decided by"),
    )
    decided_by_name = models.CharField(max_length=255, blank=True)  # outlives the account
    decided_at = models.DateTimeField(_("decided"), null=True)
    created_at = models.DateTimeField(_("requested"), default=timezone.now)
    expires_at = models.DateTimeField(_("expires"))
    kept = models.BooleanField(default=False, db_default=False)  # as a record, beyond its conversation

    class Meta:
        verbose_name = _("approval")
        verbose_name_plural = _("approvals")
        default_permissions = ()
        permissions = [("decide_approval", "Can approve or reject actions, and settle unknown outcomes")]
        indexes = [
            models.Index(fields=["status", "expires_at"], name="steward_approval_due"),
            models.Index(fields=["decided_at"], condition=models.Q(kept=True), name="steward_approval_kept"),
        ]

    def __str__(self) -> str:
        return self.label

    def edit_notice(self, edition: str) -> str:
        """For the card that replaces this one, if its tool now has another edition."""
        is_edited = self.edition and self.edition != edition
        return f"{wording.TOOL_EDITED} " if is_edited else ""

    @property
    def outcome(self) -> str | None:
        """What became of the action, if it was approved."""
        if self.outdated:
            return "changed"
        if self.status != "approved":
            return None
        settled = {"happened": "succeeded", "did_not_happen": "failed"}.get(self.step.settlement)
        return settled or (self.step.status if self.step.finished else "running")
