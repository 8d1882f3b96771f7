"""Who a sender is. Only someone who holds both the chat and a login can join the two."""

import secrets
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import languages
from agents.conf import conf
from agents.features.channels import outbox, spans
from agents.features.channels.contract import Span
from agents.features.channels.models import Sender
from agents.models import ApiKey, Visitor
from agents.principals import Guest, Person
from agents.services.access import Actor
from agents.services.conversations.adopting import hand_to

LINK_MINUTES = 10


def locked(sender: Sender) -> Sender:
    """As it is now. Linking and unlinking wait until the transaction ends."""
    return Sender.objects.select_for_update(no_key=True).get(pk=sender.pk)


@transaction.atomic
def actor_for(sender: Sender) -> Actor:
    sender = locked(sender)
    if sender.user and sender.user.is_active:
        return Actor(sender.user)
    unlink(sender)
    if sender.visitor is None:  # it has no token, so only this sender can ever be it
        end = timezone.now() + timedelta(days=conf.VISITOR_DAYS)
        sender.visitor = Visitor.objects.create(digest=secrets.token_hex(32), expires_at=end)
        sender.save(update_fields=["visitor"])
    return Actor(Guest(sender.visitor, f"sender {sender.pk}"))


def invitation(sender: Sender) -> list[Span]:
    """With a new address, which takes the place of any earlier one."""
    token, end = secrets.token_urlsafe(24), timezone.now() + timedelta(minutes=LINK_MINUTES)
    Sender.objects.filter(pk=sender.pk).update(link_digest=ApiKey.digest_of(token), link_expires_at=end)
    text = _("To link your account, open this within %d minutes. It is for you alone.") % LINK_MINUTES
    address = sender.channel.url("channel-link", sender.channel.name, token)
    return [Span(f"{text}\n"), spans.link(address, address)]


def is_invited(sender: Sender) -> bool:
    return bool(sender.link_expires_at and sender.link_expires_at > timezone.now())


def invited(token: str) -> QuerySet[Sender]:
    waiting = Sender.objects.filter(link_expires_at__gt=timezone.now(), user=None, channel__active=True)
    return waiting.filter(link_digest=ApiKey.digest_of(token))


@transaction.atomic
def link(token: str, user: Any) -> Sender | None:
    """None if the address has been used or has expired."""
    sender = invited(token).select_for_update(no_key=True, of=["self"]).first()
    if sender:
        sender.user, sender.link_digest = user, ""
        sender.save(update_fields=["user", "link_digest"])
        if sender.visitor:
            hand_to(sender.visitor, Person(user))
        with languages.chosen(sender.language):
            text = _("This chat is now linked to the account %s. Send /unlink to end that.")
            outbox.put(sender, text % user.get_username())
    return sender


@transaction.atomic
def unlink(sender: Sender) -> bool:
    """The conversations stay with the account, and nothing more of them goes to the sender."""
    if not Sender.objects.filter(pk=sender.pk).exclude(user=None).update(user=None, link_digest=""):
        return False
    sender.threads.all().delete()
    unsent = sender.messages.filter(fate__in=("queued", "held")).exclude(conversation=None)
    unsent.update(status="failed", fate="withdrawn", text="")
    return True
