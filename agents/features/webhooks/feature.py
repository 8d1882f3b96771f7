from collections.abc import Iterator
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.feature import Feature
from agents.features.webhooks import delivery, events  # noqa: F401 (it adds the hooks)
from agents.features.webhooks.models import Webhook, WebhookDelivery
from agents.retention.purging import Rule, cutoff, delete
from agents.transfer.sections import Section

KEEP_DELIVERIES = timedelta(days=30)


def retention() -> Iterator[Rule]:
    now, cutoffs = timezone.now(), map(cutoff, ("KEEP_PAYLOADS_DAYS", "KEEP_CONVERSATIONS_DAYS"))
    old = WebhookDelivery.objects.filter(created_at__lt=max([*filter(None, cutoffs), now - KEEP_DELIVERIES]))
    yield Rule("Webhook deliveries", old.exclude(status="pending", give_up_at__gt=now), delete)


feature = Feature(
    index={
        "programs": {
            "Webhook": _("Tell another system when something happens."),
            "WebhookDelivery": _("What was sent to those systems."),
        }
    },
    sections=[Section("webhooks", Webhook)],
    chores={delivery.queue.start_due: 0.5},
    retention=retention,
)
