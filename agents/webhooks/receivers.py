"""Stores each event in its own transaction, and has the workers deliver it."""

from collections.abc import Callable
from typing import Any

from django.db.models.signals import post_delete
from django.dispatch import Signal, receiver

from agents import signals
from agents.engine.worker import chores
from agents.models import Webhook, WebhookDelivery
from agents.webhooks import delivery, events

_RECORDERS: dict[Signal, Callable[..., None]] = {
    signals.run_finished: events.run_finished,
    signals.approval_requested: events.approval_requested,
    signals.budget_reached: events.budget_reached,
}

chores.every(0.5, delivery.start_due)


@receiver(signals.recording)
def record(sender: type, signal: Signal, event: Signal, **arguments: Any) -> None:
    if event in _RECORDERS:
        _RECORDERS[event](**arguments)


@receiver(post_delete, sender=Webhook)
def delete_deliveries(instance: Webhook, **_: Any) -> None:
    WebhookDelivery.objects.filter(webhook=instance.pk).delete()
