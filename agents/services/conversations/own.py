"""A user's conversations. Nobody else reads them here, staff included: the log is their way in."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from agents.errors import Invalid
from agents.models import Conversation, Message, Run
from agents.services.access import Actor, usable_agent, visitors
from agents.services.access.lookup import get_or_not_found
from tools.plumbing import jsontext

TITLE_CHARS = 80  # of a title that the user did not choose


def own_conversations(actor: Actor, search: str = "") -> QuerySet[Conversation]:
    rows = Conversation.objects.filter(actor.own_rows(), actor.reachable_rows())
    if reachable := actor.reachable_rows():  # a conversation names only the agent that was asked last
        rows = rows.exclude(Exists(Run.objects.filter(~reachable, conversation=OuterRef("pk"))))
    if search := jsontext.clean_text(search).strip():
        found = shown_messages(OuterRef("pk")).exclude(role="tool").filter(content__steward_icontains=search)
        rows = rows.filter(Q(title__steward_icontains=search) | Exists(found))
    return rows


def get_conversation(actor: Actor, conversation_id: object) -> Conversation:
    return get_or_not_found(own_conversations(actor), conversation_id)


def shown_messages(conversation: Conversation | OuterRef) -> QuerySet[Message]:
    return Message.objects.filter(conversation=conversation, internal=False)


def told_messages(conversation: Conversation) -> QuerySet[Message]:
    """With the notes that stand for something that people are told of."""
    return conversation.messages.filter(Q(internal=False) | ~Q(kind=""))


def create_conversation(actor: Actor, agent: str, title: str = "") -> Conversation:
    actor.require_scope("run")
    name = usable_agent(actor, agent).name
    visitors.count_message(actor)
    return Conversation.objects.create(**actor.principal.columns, agent=name, title=_title(title))


def rename_conversation(actor: Actor, conversation_id: object, title: str) -> Conversation:
    conversation = get_conversation(actor, conversation_id)
    conversation.title = _title(title)
    if not conversation.title:
        raise Invalid("invalid_request", _("The title is empty."))
    conversation.save(update_fields=["title"])
    return conversation


def delete_conversation(actor: Actor, conversation_id: object) -> None:
    """`agents.retention` cancels its runs and removes their text, as it does for any deletion."""
    get_conversation(actor, conversation_id).delete()


def provisional_title(message: str, file_names: Iterable[str]) -> str:
    return (_title(message[:200]) or ", ".join(file_names))[:TITLE_CHARS]


def _title(text: str) -> str:
    return " ".join(jsontext.clean_text(text).split())[:200]
