"""Where conversations stand: which runs are not over, and whether staff hold them."""

from collections.abc import Sequence
from typing import Any

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from agents.engine import floor
from agents.models import Conversation, Run
from agents.models.run import ACTIVE
from tools.plumbing import jsontext


def states_of(conversations: Sequence[Conversation]) -> list[dict[str, Any]]:
    going = Run.objects.filter(conversation__in=conversations, status__in=ACTIVE).order_by("created_at")
    runs: dict[tuple[Any, str], list[str]] = {}
    for conversation, standing, run in going.values_list("conversation", "standing", "pk"):
        runs.setdefault((conversation, standing), []).append(str(run))
    return [
        {
            "active_run": runs.get((each.pk, Run.Standing.FLOOR), [None])[0],
            "queued_runs": runs.get((each.pk, Run.Standing.NEXT), []),
            "pending_runs": runs.get((each.pk, Run.Standing.ASIDE), []),
            "handover": each.held or None,
        }
        for each in conversations
    ]


def coming(conversation: Conversation) -> QuerySet[Run]:
    """The runs whose messages wait for their turn."""
    return conversation.runs.filter(floor.LINE, standing=Run.Standing.NEXT).order_by("created_at")


def stamp(conversation: Conversation) -> str:
    """It changes with whatever is new, but for the progress of the run that is answering."""
    line = conversation.runs.filter(floor.LINE).order_by("pk").values_list("pk", "revision")
    return jsontext.digest([str(conversation.updated_at), str(list(line) if conversation.has_line else [])])


def mark_seen(conversation_id: Any) -> None:
    """Call it before reading what its owner is then shown. What they have not seen may be mailed to them."""
    unseen = Q(seen_at=None) | Q(seen_at__lt=F("updated_at"))
    row = Conversation.objects.filter(unseen, pk=conversation_id)
    if row.exists():  # most looks find nothing new, and a write would wait for other writers
        row.update(seen_at=timezone.now())
