"""Signs and sends one delivery."""

import base64
import hmac

from django.utils import timezone
from django.utils.translation import gettext as _

from agents.engine import NotDone, WorkQueue
from agents.features.webhooks.models import Webhook, WebhookDelivery
from tools import http
from tools.plumbing import jsontext
from tools.secrets import SecretUnreadable

TIMEOUT_SECONDS = 15
LANES = 4  # requests at once, to one receiver from one process


def send_test(webhook: Webhook) -> None:
    WebhookDelivery.objects.create(webhook=webhook, event="webhook.test", give_up_at=timezone.now())


def _send(delivery: WebhookDelivery) -> str:
    """The reply's body is not kept: it could be anything."""
    webhook, body = delivery.webhook, jsontext.dumps(delivery.payload).encode()
    try:
        headers = _headers(delivery, body)
        reply = http.request("POST", webhook.url, headers=headers, content=body, timeout=TIMEOUT_SECONDS)
    except (http.HttpError, SecretUnreadable) as error:
        raise NotDone(str(error), final=isinstance(error, http.AddressRefused)) from None
    if reply.status_code == 410:  # by the standard, the receiver wants no more
        Webhook.objects.filter(pk=webhook.pk, url=webhook.url).update(active=False, gone_at=timezone.now())
        raise NotDone(_("HTTP 410, so the webhook was switched off."), final=True)
    if not reply.is_success:
        raise NotDone(f"HTTP {reply.status_code}")
    return f"HTTP {reply.status_code}"


def _headers(delivery: WebhookDelivery, body: bytes) -> dict[str, str]:
    identity, timestamp = f"msg_{delivery.pk.hex}", str(int(timezone.now().timestamp()))
    digest = hmac.digest(delivery.webhook.signing_key(), f"{identity}.{timestamp}.".encode() + body, "sha256")
    return {
        "Content-Type": "application/json",
        "webhook-id": identity,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
    }


_sendable = WebhookDelivery.objects.filter(webhook__active=True).select_related("webhook")
queue = WorkQueue(_sendable, _send, lane="webhook", places=LANES)
