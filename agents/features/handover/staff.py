"""What staff can do with a hand-over. The permission opens no other conversation."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import hooks, signals
from agents.conf import conf
from agents.engine import conversations
from agents.errors import Conflict, Forbidden, Invalid
from agents.features.handover import taking
from agents.features.handover.models import Handover, StaffNote
from agents.models import Attachment, Conversation, Message
from agents.services.access import HANDLE, READ_LOGS, Actor
from agents.services.access.lookup import get_or_not_found
from agents.services.conversations.own import told_messages
from tools.plumbing import jsontext


def visible(actor: Actor) -> QuerySet[Handover]:
    actor.require(HANDLE, "handover")
    rows = Handover.objects.filter(actor.reachable_rows()).exclude(conversation=None)
    return rows.select_related("conversation__user", "conversation__visitor", "claimed_by")


def get(actor: Actor, handover_id: object) -> Handover:
    return get_or_not_found(visible(actor), handover_id)


def is_deleted(actor: Actor, handover_id: object) -> bool:
    actor.require(HANDLE, "handover")
    return (
        get_or_not_found(Handover.objects.filter(actor.reachable_rows()), handover_id).conversation_id is None
    )


def conversation_of(handover: Handover) -> Conversation:
    assert handover.conversation  # `visible` leaves the others out
    return handover.conversation


def transcript(handover: Handover) -> QuerySet[Message]:
    """What was said after it was given back is no longer theirs to read."""
    rows = told_messages(conversation_of(handover))
    return rows.filter(created_at__lte=handover.closed_at) if handover.closed_at else rows


def get_file(actor: Actor, handover_id: object, file_id: object) -> Attachment:
    asked = transcript(get(actor, handover_id)).filter(role="user", internal=False)
    keys = [key for extra in asked.values_list("extra", flat=True) for key in extra.get("attachments", ())]
    return get_or_not_found(Attachment.objects.filter(pk__in=keys).defer("text"), file_id)


def name_of(user: Any) -> str:
    return (getattr(user, "get_full_name", str)() or user.get_username())[:100]


@transaction.atomic
def step_in(actor: Actor, conversation_id: object) -> Handover:
    """It takes the right to read the log too, since this opens a conversation that nobody handed over."""
    actor.require(HANDLE, "handover")
    actor.require(READ_LOGS, "logs")
    people = Conversation.objects.filter(actor.reachable_rows()).exclude(user=None, visitor=None)
    return claim(actor, taking.hand_over(get_or_not_found(people, conversation_id).pk, Handover.Cause.STAFF))


@transaction.atomic
def claim(actor: Actor, handover_id: object) -> Handover:
    handover = _open(actor, handover_id)
    if handover.claimed_by_id is None:
        changes = {
            "claimed_by_id": actor.user.pk,
            "claimed_at": handover.claimed_at or timezone.now(),
            "waiting_since": None,
        }
        taking.tell(handover, "claimed", Conversation.Held.CLAIMED, name_of(actor.user), **changes)
    elif handover.claimed_by_id != actor.user.pk:
        raise Conflict(
            "already_claimed", _("%s has claimed this conversation.") % name_of(handover.claimed_by)
        )
    return get(actor, handover)


@transaction.atomic
def reply(actor: Actor, handover_id: object, text: str, idempotency_key: str = "") -> Message:
    """It claims the conversation, if nobody has."""
    text = _text(text)
    handover = claim(actor, handover_id)
    conversation, mark = conversation_of(handover), _mark(actor, idempotency_key, text)
    if mark and (
        sent := conversation.messages.filter(kind=Message.Kind.STAFF, display__contains=mark).first()
    ):
        return sent
    display = {"author": name_of(actor.user), "sent_with": mark}
    message = conversations.append(
        conversation.pk, {"role": "assistant", "content": text}, kind=Message.Kind.STAFF, display=display
    )
    hooks.announce(signals.staff_replied, Conversation, conversation=conversation, message=message)
    return message


@transaction.atomic
def add_note(actor: Actor, handover_id: object, text: str, idempotency_key: str = "") -> StaffNote:
    text, conversation = _text(text), conversation_of(get(actor, handover_id))
    list(Conversation.objects.filter(pk=conversation.pk).select_for_update(no_key=True).values_list("pk"))
    mark, notes = _mark(actor, idempotency_key, text), conversation.staff_notes
    earlier = notes.filter(sent_with=mark).first() if mark else None
    return earlier or notes.create(author=name_of(actor.user), text=text, sent_with=mark)


@transaction.atomic
def close(actor: Actor, handover_id: object) -> Handover:
    """Closing it again changes nothing."""
    if handover := taking.locked(get(actor, handover_id)):
        _require_own(actor, handover)
        taking.give_back(handover)
    return get(actor, handover_id)


@transaction.atomic
def release(actor: Actor, handover_id: object) -> Handover:
    """Any colleague may, or a conversation would be stuck with someone who has gone home."""
    handover = _open(actor, handover_id)
    if handover.claimed_by:
        taking.release(handover, name_of(handover.claimed_by))
    return get(actor, handover)


def _open(actor: Actor, handover_id: object) -> Handover:
    if (handover := taking.locked(get(actor, handover_id))) is None:
        raise Conflict("handover_closed", _("This conversation has gone back to the agent."))
    return handover


def _require_own(actor: Actor, handover: Handover) -> None:
    if handover.claimed_by_id not in (None, actor.user.pk) and not actor.is_unrestricted:
        raise Forbidden("forbidden", _("%s has claimed this conversation.") % name_of(handover.claimed_by))


def _text(given: str) -> str:
    text = jsontext.tidy_text(given)
    if not text:
        raise Invalid("empty_message", _("The message is empty."))
    if len(text) > conf.MAX_MESSAGE_CHARS:
        too_long = _("The message is too long: it can have %s characters at most.")
        raise Invalid("message_too_long", too_long % f"{conf.MAX_MESSAGE_CHARS:,}")
    return text


def _mark(actor: Actor, idempotency_key: str, text: str) -> str:
    return idempotency_key and jsontext.digest([str(actor.user.pk), idempotency_key, text])
