import base64
import os
import uuid
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.utils.translation import gettext_lazy as _

from agents.models.due_row import DueRow
from tools import secrets
from tools.http.addresses import refuse_private_url, validate_url
from tools.plumbing.fields import JSONTextField

SECRET_PREFIX = "whsec_"
EVENTS = {
    "run.succeeded": _("A run succeeded"),
    "run.failed": _("A run failed"),
    "approval.requested": _("Approval is needed"),
    "budget.reached": _("A budget is used up"),
    "handover.requested": _("A conversation waits for a person"),
}


def all_events() -> list[str]:
    """Those that a file means if it names none. One that came later has to be chosen."""
    return list(EVENTS)[:4]


def write_secret(random: bytes) -> str:
    return SECRET_PREFIX + base64.b64encode(random).decode()


def validate_events(value: Any) -> None:
    if not (isinstance(value, list) and all(isinstance(name, str) and name in EVENTS for name in value)):
        raise ValidationError(_("Choose among: %s.") % ", ".join(EVENTS))


class Webhook(models.Model):
    name = models.CharField(_("name"), max_length=100, unique=True)
    url = models.CharField(_("address"), max_length=1000, validators=[validate_url])
    events = JSONTextField(_("events"), default=all_events, validators=[validate_events])
    active = models.BooleanField(
        _("active"), default=True, help_text=_("Events that happen while this is off are never sent.")
    )
    secret = secrets.SecretField(blank=True, editable=False)
    gone_at = models.DateTimeField(null=True, editable=False)  # when its receiver had it switched off

    class Meta:
        ordering = ["name"]
        verbose_name = _("webhook")
        verbose_name_plural = _("webhooks")
        default_permissions = ()  # it tells of everyone's runs, so it is for superusers only

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **kwargs: Any) -> None:
        # Whoever had the old address must not be able to forge events for the new one.
        moved = Webhook.objects.filter(pk=self.pk, secret=self.secret).exclude(url=self.url)
        if not self.secret or moved.exists():
            self.secret = secrets.encrypt(write_secret(os.urandom(32)))
            if kwargs.get("update_fields"):
                kwargs["update_fields"] = [*kwargs["update_fields"], "secret"]
        if self.active and self.gone_at:
            self.gone_at = None
            if kwargs.get("update_fields"):
                kwargs["update_fields"] = [*kwargs["update_fields"], "gone_at"]
        super().save(*args, **kwargs)

    def clean(self) -> None:
        try:  # only a configuration file can bring a secret of its own
            valid = not self.secret or 24 <= len(self.signing_key()) <= 64
        except secrets.SecretUnreadable:
            valid = True  # the rest can still be edited, and the secret replaced
        except ValueError:
            valid = False
        if not valid:
            raise ValidationError(_("The secret must be whsec_ followed by 24 to 64 bytes in base64."))
        refuse_private_url(self)

    def signing_key(self) -> bytes:
        return base64.b64decode(secrets.decrypt(self.secret).removeprefix(SECRET_PREFIX), validate=True)


class WebhookDelivery(DueRow):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    # No constraints: deleting a webhook or a user must not fail the run that is just recording an event.
    webhook = models.ForeignKey(
        Webhook, models.DO_NOTHING, db_constraint=False, related_name="deliveries", verbose_name=_("webhook")
    )
    # Apart from `data`, so that it goes when the user does.
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        db_constraint=False,
        null=True,
        related_name="steward_webhook_deliveries",
    )
    event = models.CharField(_("event"), max_length=30)
    data = JSONTextField(default=dict)

    class Meta:
        verbose_name = _("webhook delivery")
        verbose_name_plural = _("webhook deliveries")
        default_permissions = ()
        indexes = [
            models.Index(
                fields=["webhook", "due_at"],
                condition=models.Q(status="pending"),
                name="steward_delivery_due",
            )
        ]

    def __str__(self) -> str:
        return f"{self.event} {str(self.id)[:8]}"

    @property
    def payload(self) -> dict[str, Any]:
        user = None if self.user_id is None else str(self.user_id)
        return {
            "type": self.event,
            "timestamp": self.created_at.isoformat(),
            "data": self.data | {"user": user},
        }


@receiver(post_delete, sender=Webhook)
def _delete_deliveries(instance: Webhook, **arguments: Any) -> None:
    WebhookDelivery.objects.filter(webhook=instance.pk).delete()
