"""Taking a conversation from its agent, and giving it back. Whoever calls these has checked the rights."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from agents import engine, hooks, signals
from agents.accounting import totals
from agents.conf import conf
from agents.engine import Ending, conversations, floor
from agents.features.handover.models import Handover
from agents.models import Conversation, Message, Run, RunTotal

MAX_REASON_CHARS = 1000
Held = Conversation.Held

# What the model reads of each event.
NOTES = {
    "handed_over": "[The conversation was handed over to staff.]",
    "claimed": "[{name}, of the staff, has joined. The replies that follow are theirs, and not yours.]",
    "released": "[{name} has left, and the customer waits for other staff.]",
    "overdue": "[No member of staff has come yet.]",
    "closed": "[The conversation is yours again. Go by what staff said, if they said anything. "
    "Do not hand over again for the earlier reason.]",
}


@transaction.atomic
def hand_over(
    conversation_id: Any, cause: str, reason: str = "", ending: str = "cancelled"
) -> Handover | None:
    """Returns the one that is open already, if there is one. `ending` is for a run that is answering."""
    list(floor.speaker(conversation_id).select_for_update().values_list("pk"))  # a run first, as everywhere
    if (conversation := floor.lock(conversation_id)) is None:
        return None
    if conversation.held:
        return conversation.handovers.get(closed_at=None)
    if conversations.last_of(conversation_id) is None:  # so no run will count it
        totals.add(
            RunTotal, {"day": totals.today(), "agent": conversation.agent, "band": 0}, {"conversations": 1}
        )
    floor.lock(conversation_id, held=Held.WAITING)
    for run in floor.speaker(conversation_id).exclude(status="waiting").values_list("pk", flat=True):
        engine.stop(run, Ending(ending))
    floor.advance(conversation_id)
    handover = conversation.handovers.create(
        agent=conversation.agent,
        cause=cause,
        reason=reason[:MAX_REASON_CHARS],
        is_first=not conversation.handovers.exists(),
    )
    if cause != Handover.Cause.STAFF:
        tell(handover, "handed_over", Held.WAITING)
        conversation.refresh_from_db()
        hooks.announce(signals.handed_over, Conversation, conversation=conversation, handover=handover)
    return handover


def is_old_reason(conversation_id: Any, reason: str) -> bool:
    """Whether staff gave it back after this very reason, and the agent has not answered anything since."""
    last = Handover.objects.filter(conversation=conversation_id).order_by("-created_at").first()
    if not (last and last.closed_at and last.reason.casefold() == reason[:MAX_REASON_CHARS].casefold()):
        return False
    since = Run.objects.filter(conversation=conversation_id, created_at__gt=last.closed_at)
    return not since.filter(status="succeeded").exists()


def locked(handover: Handover) -> Handover | None:
    """As it is now, with its conversation locked until the transaction ends. None if it is over."""
    if floor.lock(handover.conversation_id) is None:
        return None
    return Handover.objects.filter(pk=handover.pk, closed_at=None).first()


def tell(handover: Handover, event: str, held: str, name: str = "", **changes: Any) -> None:
    """Change a locked hand-over, and say so in its conversation."""
    vars(handover).update(changes)
    handover.save()
    note = NOTES[event].format(name=name)
    fields: dict[str, Any] = {
        "kind": Message.Kind.EVENT,
        "internal": True,
        "display": {"event": event, "name": name},
    }
    conversations.append(handover.conversation_id, {"role": "user", "content": note}, **fields)
    floor.lock(handover.conversation_id, held=held)


@transaction.atomic
def give_back(handover: Handover) -> None:
    if current := locked(handover):
        tell(current, "closed", Held.NO, waiting_since=None)
        Handover.objects.filter(pk=current.pk).update(closed_at=timezone.now())  # after its last message


@transaction.atomic
def release(handover: Handover, name: str) -> None:
    if (current := locked(handover)) and current.claimed_by_id:
        tell(current, "released", Held.WAITING, name, claimed_by_id=None, waiting_since=timezone.now())
        hooks.announce(signals.handed_over, Conversation, conversation=current.conversation, handover=current)


def tell_those_who_wait() -> None:
    limit = timezone.now() - timedelta(minutes=conf.HANDOVER_WAIT_MINUTES)
    for handover in Handover.objects.filter(closed_at=None, waiting_since__lte=limit):
        with transaction.atomic():
            if (current := locked(handover)) and current.waiting_since == handover.waiting_since:
                tell(current, "overdue", Held.OVERDUE, waiting_since=None)
