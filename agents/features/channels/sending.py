"""Sends each sender's messages in order, and takes in what the vendor says of them later."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.engine import NotDone, WorkQueue
from agents.features.channels.contract import Button, NotSent, Report
from agents.features.channels.models import Channel, ChannelMessage, Sender
from agents.services.conversations.state import mark_seen
from tools.plumbing.connections import release_connections
from tools.secrets import SecretUnreadable

logger = logging.getLogger("steward.channels")

Fate = ChannelMessage.Fate
PLACES = 8  # requests at once, for one channel in one process
TROUBLE = (Fate.HELD, Fate.UNKNOWN, Fate.FAILED)


@contextmanager
def calling() -> Iterator[None]:
    """Whatever goes wrong in a vendor's code becomes `NotSent`."""
    release_connections()
    try:
        yield
    except SecretUnreadable as error:
        raise NotSent(str(error), retry=True) from None
    except NotSent:
        raise
    except Exception as error:
        logger.exception("A channel's request failed.")
        raise NotSent(
            _("The vendor's reply could not be read (%s).") % type(error).__name__, may_have_gone=True
        ) from None


def _send(message: ChannelMessage) -> str:
    sender, row = message.sender, ChannelMessage.objects.filter(pk=message.pk)
    if message.fate == Fate.SENDING:
        _fail(message, NotSent(_("The worker stopped while it was being sent."), may_have_gone=True))
    if written := sender.written_at:
        pause = message.channel.vendor_class.pause_seconds
        release_connections()
        time.sleep(min(pause, max(0, pause - (timezone.now() - written).total_seconds())))
    if not _is_still_theirs(message):
        row.update(fate=Fate.WITHDRAWN, text="")
        return _("The account is no longer linked.")
    # Vendors take no idempotency key. So the message is marked before it goes, and an attempt that finds the
    # mark reports it instead of sending it again.
    with transaction.atomic():
        if not (queue.renew(message) and row.filter(fate=Fate.QUEUED).update(fate=Fate.SENDING)):
            return ""
    try:
        with calling():
            vendor, buttons = message.channel.vendor(), [Button(*each) for each in message.buttons]
            is_template = message.about == ChannelMessage.About.TEMPLATE
            sent = (
                vendor.send_template(sender.address)
                if is_template
                else vendor.send(sender.address, message.text, buttons)
            )
    except NotSent as failure:
        _fail(message, failure)
    with transaction.atomic():
        kept = message.text if vendor.window else ""  # it may yet be reported as too late
        row.update(fate=Fate.ACCEPTED, vendor_id=str(sent)[:200], text=kept, status="delivered")
        Sender.objects.filter(pk=sender.pk).update(written_at=timezone.now())
    if not vendor.window:
        _mark_seen(message)
    return ""


def _is_still_theirs(message: ChannelMessage) -> bool:
    """What was fetched with an account's rights goes out only while that account is linked and active."""
    user = message.conversation and message.conversation.user
    return not user or (Sender.objects.filter(pk=message.sender_id, user=user).exists() and user.is_active)


def _fail(message: ChannelMessage, failure: NotSent) -> Any:
    again = failure.retry and not failure.may_have_gone and timezone.now() < message.give_up_at
    if again:
        ChannelMessage.objects.filter(pk=message.pk).update(fate=Fate.QUEUED)
    else:
        _note_trouble(
            message, str(failure), Fate.UNKNOWN if failure.may_have_gone else Fate.FAILED, failure.is_too_late
        )
    raise NotDone(str(failure), final=not again, after=failure.after)


@transaction.atomic
def _note_trouble(message: ChannelMessage, error: str, fate: str, is_too_late: bool) -> None:
    sender = Sender.objects.select_for_update(no_key=True).get(pk=message.sender_id)
    row = ChannelMessage.objects.filter(pk=message.pk)
    holds = is_too_late and message.channel.template and message.text
    row.update(fate=Fate.HELD if holds else fate, result=error[:300], status="failed")
    if holds and message.attempted_at and sender.heard_at > message.attempted_at:
        release_held(sender)  # they have written since
    elif holds and not sender.messages.filter(about="template", created_at__gte=sender.heard_at).exists():
        sender.messages.create(channel=message.channel, conversation=message.conversation, about="template")
    logger.warning("A message on the channel %s did not reach its sender: %s", message.channel, error)


def release_held(sender: Sender) -> None:
    held = ChannelMessage.objects.filter(
        pk__in=list(sender.messages.filter(fate=Fate.HELD).values_list("pk", flat=True))
    )
    queue.start_again(held)
    held.update(fate=Fate.QUEUED, result="")


def take_report(channel: Channel, report: Report) -> bool:
    """False if it is about no message that is known here, or not yet."""
    message = channel.messages.filter(vendor_id=report.id[:200]).first()
    if message and message.fate == Fate.ACCEPTED and report.error:
        _note_trouble(message, report.error, Fate.FAILED, report.is_too_late)
    elif message and message.fate != Fate.ARRIVED and not report.error:
        channel.messages.filter(pk=message.pk).update(fate=Fate.ARRIVED, text="", result="")
        _mark_seen(message)
    return message is not None


def _mark_seen(message: ChannelMessage) -> None:
    """So that it is not mailed to them as well."""
    if message.conversation_id and message.about != ChannelMessage.About.TEMPLATE:
        mark_seen(message.conversation_id)


# Only a sender's oldest pending message may go, which keeps their order.
_earlier = ChannelMessage.objects.filter(sender=OuterRef("sender"), status="pending", pk__lt=OuterRef("pk"))
_sendable = ChannelMessage.objects.filter(~Exists(_earlier), channel__active=True)
queue = WorkQueue(
    _sendable.select_related("channel", "sender", "conversation__user"), _send, lane="channel", places=PLACES
)
