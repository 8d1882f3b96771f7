from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from agents.api import streaming
from agents.api.base import ApiView, Reply, operation
from agents.api.paging import PageQuery, Pager, page_shape
from agents.api.parsing import Body, Id
from agents.api.views.citations import Citation
from agents.api.views.journal import EventQuery, last_event_id, reply_with_events
from agents.api.views.runs import IDEMPOTENT, Run, Whereabouts, request_from
from agents.api.views.uploads import Upload
from agents.services.conversations import events, own
from agents.services.conversations.messages import describe_conversations, describe_messages
from agents.services.conversations.state import mark_seen
from agents.services.runs.describing import describe_run
from agents.services.runs.starting import start_run


class Conversation(Reply):
    id: Id
    agent: str
    """The one that was asked last."""
    title: str
    active_run: Id | None
    """The run that is answering, if there is one."""
    queued_runs: list[Id]
    """Those whose messages wait for their turn."""
    pending_runs: list[Id]
    """Those that wait for an approval while the conversation goes on."""
    handover: Literal["waiting", "overdue", "claimed"] | None
    """Set while staff hold it, and the agent is silent."""
    created_at: datetime
    updated_at: datetime


class ToolCall(Reply):
    id: str
    name: str
    arguments: Any = None
    """Only for those who may see details."""


class Message(Reply):
    id: int
    role: Literal["user", "assistant", "tool"]
    author: str | None
    """The member of staff who wrote it, if one did."""
    content: str
    """A tool's result is empty unless you may see details."""
    run: Id | None
    """Null once the run's log has been purged."""
    created_at: datetime
    attachments: list[Upload]
    citations: list[Citation]
    reasoning: str = ""
    tool_calls: list[ToolCall] = []
    tool_call_id: str = ""
    tool: str = ""
    label: str = ""
    status: str = ""
    """Of a tool's call, as on its step."""


class NewConversation(Body):
    agent: str
    title: str = Field("", max_length=200)


class NewMessage(Whereabouts):
    message: str = ""
    attachments: list[Id] = []
    """Ids of your uploads."""
    agent: str = ""
    """By default, the one that was asked last."""


class ConversationEvent(Reply):
    id: str
    event: str
    """`state`, `message`, `handover`, `outcome`, or one of a run's events."""
    data: str
    """A JSON object."""


class Renaming(Body):
    title: str = Field(max_length=200)


class ConversationQuery(PageQuery):
    search: str = Field("", max_length=1000)
    """Text to find in titles and messages."""


class MessageQuery(PageQuery):
    order: Literal["oldest", "newest"] = "oldest"


class Conversations(ApiView):
    for_visitors = True

    @operation("list_conversations", page_shape(Conversation))
    def get(self, query: ConversationQuery) -> Any:
        """List your conversations, the most recently used first."""
        pager = Pager(self.http_request, query)
        rows = pager.rows(own.own_conversations(self.actor, query.search), "-updated_at")
        return pager.reply(describe_conversations(rows))

    @operation("create_conversation", Conversation, status=201, errors=[404])
    def post(self, body: NewConversation) -> Any:
        """Begin an empty conversation. A run without one begins one too."""
        created = own.create_conversation(self.actor, body.agent, body.title)
        return describe_conversations([created])[0]


class OneConversation(ApiView):
    for_visitors = True

    @operation("get_conversation", Conversation)
    def get(self, id: str) -> Any:
        """Read a conversation."""
        return describe_conversations([own.get_conversation(self.actor, id)])[0]

    @operation("rename_conversation", Conversation)
    def patch(self, id: str, body: Renaming) -> Any:
        """Rename a conversation."""
        return describe_conversations([own.rename_conversation(self.actor, id, body.title)])[0]

    @operation("delete_conversation", None, status=204)
    def delete(self, id: str) -> None:
        """Delete a conversation, and stop its run."""
        own.delete_conversation(self.actor, id)


class Messages(ApiView):
    for_visitors = True

    @operation("list_messages", page_shape(Message))
    def get(self, id: str, query: MessageQuery) -> Any:
        """Read a conversation's messages. A run adds its own when it ends."""
        conversation = own.get_conversation(self.actor, id)
        mark_seen(conversation.pk)
        rows = own.shown_messages(conversation)
        pager = Pager(self.http_request, query)
        page = pager.rows(rows, "offset" if query.order == "oldest" else "-offset")
        return pager.reply(describe_messages(self.actor, page))

    @operation("send_message", Run, status=202, headers=IDEMPOTENT)
    def post(self, id: str, body: NewMessage) -> Any:
        """Send a message, whether or not the conversation is busy.

        The agent gets it when it is free, or else the person who has taken over.
        """
        conversation = own.get_conversation(self.actor, id)
        given = {"message": body.message, "attachments": body.attachments, "conversation": conversation.pk}
        request = request_from(self, body, agent=body.agent or conversation.agent, may_queue=True, **given)
        return describe_run(self.actor, start_run(self.actor, request))


class ConversationEvents(ApiView):
    for_visitors = True

    @operation(
        "follow_conversation",
        ConversationEvent,
        media_type=streaming.MEDIA_TYPE,
        headers={"Last-Event-ID": "Go on after this event."},
    )
    def get(self, id: str, query: EventQuery) -> Any:
        """Follow a conversation as server-sent events, for as long as it exists."""
        conversation = own.get_conversation(self.actor, id)
        return reply_with_events(self, events.follow(self.actor, conversation, last_event_id(self, query)))
