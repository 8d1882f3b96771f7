from collections.abc import Iterator
from datetime import timedelta

from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents.feature import Feature
from agents.features.webhooks import delivery, events  # noqa: F401 (it adds the hooks)
from agents.features.webhooks.models import Webhook, WebhookDelivery
from agents.links import link
from agents.reports.notices import Notice
from agents.retention.purging import Rule, cutoff_within, delete
from agents.transfer.sections import Section
from tools.admin.base import is_superuser

KEEP_DELIVERIES = timedelta(days=30)


def retention() -> Iterator[Rule]:
    old = WebhookDelivery.objects.filter(created_at__lt=cutoff_within(KEEP_DELIVERIES))
    yield Rule("Webhook deliveries", old.exclude(status="pending", give_up_at__gt=timezone.now()), delete)


def notices(request: HttpRequest) -> Iterator[Notice]:
    if is_superuser(request):
        for webhook in Webhook.objects.filter(active=False, gone_at__isnull=False):
            text = _(
                "The webhook “%s” switched itself off, because its receiver answered 410 Gone. It sends no "
                "events until you switch it on."
            )
            url = link(request, "admin:steward_webhook_change", webhook.pk)
            yield Notice("failed", text % webhook, url, str(_("Open the webhook")))


feature = Feature(
    index={
        "programs": {
            "Webhook": _("Tell another system when something happens."),
            "WebhookDelivery": _("What was sent to those systems."),
        }
    },
    notices=notices,
    sections=[Section("webhooks", Webhook)],
    chores={delivery.queue.start_due: 0.5},
    retention=retention,
)
