"""What the owner of a conversation can do about a hand-over."""

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.utils.translation import gettext as _

from agents.engine import floor
from agents.errors import Conflict, Invalid, NotFound
from agents.features.handover import taking
from agents.features.handover.models import Handover
from agents.models import Conversation
from agents.services.access import Actor, usable_agent, visitors
from agents.services.conversations.own import get_conversation
from tools.plumbing import jsontext


def ask_for_person(actor: Actor, conversation_id: object, reason: str = "") -> Conversation:
    conversation = get_conversation(actor, conversation_id)
    if not conversation.held:
        if not usable_agent(actor, conversation.agent).has_staff:
            raise NotFound("no_staff", _("No staff stand behind this agent."))
        visitors.count_message(actor)
        taking.hand_over(conversation.pk, Handover.Cause.CUSTOMER, jsontext.clean_text(reason))
    return get_conversation(actor, conversation_id)


@transaction.atomic
def stop_waiting(actor: Actor, conversation_id: object) -> None:
    for handover in get_conversation(actor, conversation_id).handovers.filter(closed_at=None):
        if (current := taking.locked(handover)) and current.claimed_by_id:
            raise Conflict("already_claimed", _("A person has joined, and will give the conversation back."))
        taking.give_back(handover)


def leave_address(actor: Actor, conversation_id: object, email: str) -> None:
    """An empty one takes it back."""
    conversation, email = get_conversation(actor, conversation_id), email.strip()
    try:
        if email:
            validate_email(email)
    except ValidationError:
        raise Invalid(
            "invalid_email", _("This is not an email address. Write it as name@example.com.")
        ) from None
    with transaction.atomic():
        floor.lock(conversation.pk, email=email)
