"""Storing a run in its conversation: at once, or in the line of those that wait for their turn."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.conf import conf
from agents.engine import conversations, floor
from agents.errors import Conflict, Throttled
from agents.models import Attachment, Conversation, Message, Run
from agents.models.run import ACTIVE
from agents.services.access import Actor
from agents.services.access.lookup import get_or_not_found
from agents.services.conversations import state
from agents.services.conversations.own import get_conversation, provisional_title
from tools.plumbing import sql

RETRY_SECONDS = 10


def begin(actor: Actor, run: Run, files: Sequence[Attachment]) -> Message:
    title = provisional_title(run.message, (file.name for file in files))
    run.conversation = Conversation(**actor.principal.columns, agent=run.agent, title=title)
    sql.insert(run.conversation)
    run.input["opens"] = True
    return floor.enter(run, run.conversation, None, files)


def join(
    actor: Actor, run: Run, files: Sequence[Attachment], given: Any, *, replace: int | None, may_queue: bool
) -> Message | None:
    """Returns the run's question, or None if the run is next and has none yet."""
    key = get_conversation(actor, given).pk
    conversation = run.conversation = floor.lock(key, agent=run.agent) or get_conversation(actor, key)
    coming = state.coming(conversation).count() if conversation.has_line else 0
    if (
        conversation.held
        or coming
        or sql.values(Run, ("id",), conversation=key, standing="", status__in=ACTIVE)
    ):
        if not may_queue:
            raise busy(conversation)
        if coming >= conf.MAX_QUEUED_MESSAGES:
            text = _("%d of your messages are waiting for an answer. Send more once they have one.")
            raise Throttled("too_many_messages", text % coming, RETRY_SECONDS)
        run.standing, run.run_after = Run.Standing.NEXT, timezone.now() + floor.NEVER
        return None
    if replace is not None:
        _drop_from(conversation, replace, run)
    last = conversations.last_of(key)
    if last is None and replace is None:
        run.input["opens"] = True
    return floor.enter(run, conversation, last, files)


def busy(conversation: Conversation | None = None) -> Conflict:
    if conversation and conversation.held:
        return Conflict("conversation_busy", _("Staff have taken over this conversation."))
    return Conflict(
        "conversation_busy", _("The agent is still working on the last message. Wait, or stop it.")
    )


def _drop_from(conversation: Conversation, message_id: int, run: Run) -> None:
    replaced = get_or_not_found(conversation.messages.filter(role="user", internal=False), message_id)
    dropped = conversation.messages.filter(offset__gte=replaced.offset)
    if dropped.filter(~Q(kind="") | Q(run__standing=Run.Standing.ASIDE)).exists():
        text = _(
            "This cannot be replaced, because an action or a person has come in since. Send a new message."
        )
        raise Conflict("not_replaceable", text)
    if replaced.untrusted:  # sending an outsider's text again, edited or not, does not make it the user's
        run.input["untrusted"] = "message"
    dropped.delete()
