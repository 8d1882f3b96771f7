"""Queues messages for a sender, in the transaction that gives rise to them."""

from collections.abc import Sequence
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from agents.errors import Invalid, NotFound
from agents.features.channels import spans
from agents.features.channels.contract import Span
from agents.features.channels.models import ChannelMessage, Sender
from tools.plumbing import jsontext


def put(sender: Sender, text: str | Sequence[Span], about: str = "notice", **fields: Any) -> None:
    """A `str` is plain text. Nothing is queued if the sender has had a message with the same `once`."""
    if "once" in fields and sender.messages.filter(once=fields["once"]).exists():
        return
    parts = spans.as_messages([Span(text)] if isinstance(text, str) else text, sender.channel.vendor_class())
    for part in parts:
        sender.messages.create(channel=sender.channel, about=about, text=jsontext.clean_text(part), **fields)


def send_to(channel: str, address: str, text: str) -> None:
    known = Sender.objects.filter(channel__name=channel, channel__active=True).select_related("channel")
    sender = known.filter(address=address.removeprefix("+")).order_by("-heard_at").first()
    if sender is None:
        raise NotFound("not_found", _("Nobody with this address has written on the channel %s.") % channel)
    window = sender.channel.vendor_class.window
    if window and sender.heard_at + window < timezone.now() and not sender.channel.template:
        raise Invalid(
            "invalid_request", _("They wrote too long ago to be reached, and the channel has no template.")
        )
    if not text.strip():
        raise Invalid("empty_message", _("The message is empty."))
    put(sender, text, ChannelMessage.About.CODE)
