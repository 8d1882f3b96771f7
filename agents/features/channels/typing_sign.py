"""Shows that the agent is typing, again and again while it works, since a vendor's sign soon fades."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime, timedelta

from django.utils import timezone

from agents.features.channels.contract import Incoming, NotSent
from agents.features.channels.models import Channel, Sender
from agents.features.channels.sending import PLACES, calling
from agents.models import Run

BATCH = 100


def show(channel: Channel, message: Incoming) -> None:
    with suppress(NotSent), calling():
        channel.vendor().show_typing(message)


def keep_up(sender: Sender, message: Incoming) -> None:
    if sender.channel.vendor_class.typing_seconds:
        about = {
            "id": message.id,
            "sender": message.sender,
            "address": message.address,
            "extra": message.extra,
        }
        Sender.objects.filter(pk=sender.pk).update(typing_for=about, typing_due_at=_next_time(sender.channel))


def renew() -> None:
    """A chore."""
    due, signs = Sender.objects.filter(typing_due_at__lte=timezone.now()), []
    for sender in due.select_related("channel")[:BATCH]:
        at_work = Run.objects.filter(
            conversation__channel_thread__sender=sender, status__in=("queued", "running")
        )
        is_busy = sender.channel.active and at_work.exists()
        if (
            due.filter(pk=sender.pk).update(typing_due_at=_next_time(sender.channel) if is_busy else None)
            and is_busy
        ):
            signs.append((sender.channel, Incoming(**sender.typing_for)))
    with ThreadPoolExecutor(PLACES, "steward-typing") as threads:
        for sign in signs:
            threads.submit(show, *sign)


def _next_time(channel: Channel) -> datetime:
    return timezone.now() + timedelta(seconds=0.6 * channel.vendor_class.typing_seconds)
