"""Sends what is due. Any number of workers may do so at once."""

import base64
import hmac
import logging
import random
import threading
import uuid
from collections import defaultdict
from datetime import timedelta
from typing import Any

from django.db import connections
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.models import Webhook, WebhookDelivery
from agents.models.webhook import in_a_day
from tools import http
from tools.plumbing import jsontext
from tools.plumbing.connections import release_connections
from tools.secrets import SecretUnreadable

logger = logging.getLogger("steward.webhooks")

TIMEOUT_SECONDS = 15
CLAIM = timedelta(minutes=1)  # after this, the attempt of a worker that died is made again
PAUSES = [5, 30, 120, 600, 1800, 3600, 7200, 14400]  # seconds; the last one repeats
LANES = 4  # requests at once, to one receiver from one process
THREAD_NAME = "steward-webhook"

# Each receiver has places of its own, so a slow one fills only those.
_lanes: dict[int, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(LANES))


def start_due() -> list[threading.Thread]:
    """Returns at once, with the threads that it started."""
    started = []
    waiting = Webhook.objects.filter(Exists(_due().filter(webhook=OuterRef("pk"))), active=True)
    for key in list(waiting.values_list("pk", flat=True)):
        for _lane in range(_due().filter(webhook=key)[:LANES].count()):
            if _lanes[key].acquire(blocking=False):
                started.append(threading.Thread(target=_work, args=[key], name=THREAD_NAME, daemon=True))
                started[-1].start()
    return started


def resend(deliveries: QuerySet[WebhookDelivery]) -> int:
    """Under the same id, with another day of retries."""
    again = {"status": "pending", "attempts": 0, "claim": None}
    return deliveries.update(due_at=timezone.now(), give_up_at=in_a_day(), **again)


def send_test(webhook: Webhook) -> None:
    WebhookDelivery.objects.create(webhook=webhook, event="webhook.test", give_up_at=timezone.now())


def _due() -> QuerySet[WebhookDelivery]:
    return WebhookDelivery.objects.filter(status="pending", due_at__lte=timezone.now())


def _work(webhook_id: int) -> None:
    try:
        while delivery := _claim(webhook_id):
            release_connections()
            WebhookDelivery.objects.filter(pk=delivery.pk, claim=delivery.claim).update(**_attempt(delivery))
    except Exception:
        logger.exception("Delivering to webhook %s failed, and will be tried again.", webhook_id)
    finally:
        _lanes[webhook_id].release()
        connections.close_all()


def _claim(webhook_id: int) -> WebhookDelivery | None:
    due = _due().filter(webhook=webhook_id, webhook__active=True).order_by("due_at")
    while key := due.values_list("pk", flat=True).first():
        now, claim = timezone.now(), uuid.uuid4()
        taken = {"claim": claim, "due_at": now + CLAIM, "attempted_at": now, "attempts": F("attempts") + 1}
        if _due().filter(pk=key).update(**taken):
            return WebhookDelivery.objects.select_related("webhook").filter(pk=key, claim=claim).first()
    return None


def _attempt(delivery: WebhookDelivery) -> dict[str, Any]:
    """Returns the changes to the delivery. The reply's body is not kept: it could be anything."""
    webhook, body = delivery.webhook, jsontext.dumps(delivery.payload).encode()
    try:
        headers = _headers(delivery, body)
        reply = http.request("POST", webhook.url, headers=headers, content=body, timeout=TIMEOUT_SECONDS)
    except (http.HttpError, SecretUnreadable) as error:
        return _failure(delivery, str(error), final=isinstance(error, http.AddressRefused))
    result = f"HTTP {reply.status_code}"
    if reply.is_success:
        return {"status": "delivered", "result": result, "due_at": None}
    if reply.status_code == 410:  # by the standard, the receiver wants no more
        Webhook.objects.filter(pk=webhook.pk, url=webhook.url).update(active=False)
        return _failure(delivery, _("HTTP 410, so the webhook was switched off."), final=True)
    return _failure(delivery, result)


def _headers(delivery: WebhookDelivery, body: bytes) -> dict[str, str]:
    identity, timestamp = f"msg_{delivery.pk.hex}", str(int(timezone.now().timestamp()))
    digest = hmac.digest(delivery.webhook.signing_key(), f"{identity}.{timestamp}.".encode() + body, "sha256")
    return {
        "Content-Type": "application/json",
        "webhook-id": identity,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
    }


def _failure(delivery: WebhookDelivery, result: str, *, final: bool = False) -> dict[str, Any]:
    now, result = timezone.now(), result[:300]
    if final or now >= delivery.give_up_at:
        logger.warning("Webhook %s: delivery %s was given up: %s", delivery.webhook, delivery.pk, result)
        return {"status": "failed", "result": result, "due_at": None}
    pause = PAUSES[min(delivery.attempts, len(PAUSES)) - 1] * random.uniform(0.9, 1.1)
    return {"result": result, "due_at": min(now + timedelta(seconds=pause), delivery.give_up_at)}
