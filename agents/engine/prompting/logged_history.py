"""A run's earlier messages as the log may have them, and what has gone from them since.

A conversation keeps its own copy of every call and result. Read as it is, it would undo a purge of the log.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from agents.models import Attachment, Message, Run, Step
from agents.models.step import CONVERSATION_EXCHANGE


class LoggedHistory(NamedTuple):
    messages: list[Any]
    purged: bool  # calls, results or what code told the model are left out


def logged_history(rows: Sequence[Message], limits: Mapping[str, int] | None = None) -> LoggedHistory:
    """Of a turn whose payloads were purged, only what the person wrote and read remains."""
    runs = Run.objects.filter(pk__in={row.run_id for row in rows}).exclude(purged=Run.Purged.NOTHING)
    purged, messages = set(runs.values_list("pk", flat=True)), []
    for row in rows:
        if row.run_id not in purged or (row.role == "user" and not row.internal):
            limit = (limits or {}).get(str(row.pk))
            messages.append(row.as_sent() | ({"limit": limit} if limit else {}))
        elif row.role == "assistant" and row.content and not row.internal:
            messages.append({"role": row.role, "content": row.content})
    return LoggedHistory(messages, len(messages) < len(rows))


def rows_sent(step: Step) -> list[Message]:
    """The messages that a model call took from its conversation, as far as they are still there."""
    if not step.input.get("history"):
        return []
    rows = Message.objects.filter(conversation=step.run.conversation_id, id__range=step.input["history"])
    return list(rows.order_by("offset"))


def request_gaps(step: Step, steps: Iterable[Step]) -> list[str]:
    """Why the request of a model call can no longer be rebuilt as it was sent."""
    if "history" not in step.input:
        return []
    rows, span = rows_sent(step), step.input["history"]
    history = logged_history(rows)
    own = [other for other in steps if other.position <= step.position and other.exchange == step.exchange]
    given = step.run.input.get("history", []) if step.exchange == CONVERSATION_EXCHANGE else []
    messages = [*history.messages, *given, *(m for other in own for m in other.input.get("messages", ()))]
    files = {key for message in messages for key in message.get("attachments", ())}
    gaps = {
        # An edit deletes a message with all that follow it, so the last one is always among them.
        _("Earlier messages have since been replaced or deleted."): span
        and span[1] not in {row.pk for row in rows},
        _("Calls and results of earlier turns have been removed from the log."): history.purged,
        _("A file is no longer stored."): Attachment.objects.filter(pk__in=files).count() < len(files),
        _("Earlier steps of this run have been removed from the log."): any(not each.input for each in own),
    }
    return [text for text, applies in gaps.items() if applies]
