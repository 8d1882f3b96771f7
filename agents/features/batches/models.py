import uuid

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.models.run import Run
from tools.plumbing.fields import JSONTextField


class Batch(models.Model):
    """One use of the admin action. The runs hold the rows as they were sent, and the results."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    # Retention deletes it with its user. A cascade would make the admin refuse to delete that user.
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        related_name="steward_batches",
        verbose_name=_("started by"),
    )
    agent = models.CharField(_("agent"), max_length=60)
    instruction = models.TextField(_("instruction"))
    site = models.CharField(max_length=100)  # the name of the admin site
    model = models.CharField(max_length=200)  # such as "shop.ticket"
    fields = JSONTextField(default=list)
    write_back = JSONTextField(null=True)  # for fields of the rows, the key of the output that fills each
    created_at = models.DateTimeField(_("started"), default=timezone.now, db_index=True)

    class Meta:
        verbose_name = _("bulk run")
        verbose_name_plural = _("bulk runs")
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.agent} {str(self.id)[:8]}"

    @property
    def job(self) -> str:
        """What its cap, and the runs that the cap holds, know it by."""
        return f"bulk {self.id}"


class BatchRow(models.Model):
    batch = models.ForeignKey(Batch, models.CASCADE, related_name="rows")
    key = models.TextField()  # the primary key of the selected row
    label = models.CharField(max_length=200)
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="batch_rows")  # the latest
    error = models.TextField(blank=True)  # why no run could start
    # The fields to write back, as that run read them. Applying its output replaces this with what was done.
    snapshot = JSONTextField(null=True)
    applied = JSONTextField(null=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.label
