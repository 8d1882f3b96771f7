from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from agents.api.base import ApiView, Reply, operation
from agents.api.paging import PageQuery, Pager, page_shape
from agents.api.parsing import Body, Id
from agents.api.views.citations import Citation
from agents.api.views.uploads import Upload
from agents.services.conversations import own
from agents.services.conversations.messages import describe_conversations, describe_messages


class Conversation(Reply):
    id: Id
    agent: str
    """The one that was asked last."""
    title: str
    active_run: Id | None
    """The run that has not ended yet, if there is one."""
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


class Renaming(Body):
    title: str = Field(max_length=200)


class ConversationQuery(PageQuery):
    search: str = Field("", max_length=1000)
    """Text to find in titles and messages."""


class MessageQuery(PageQuery):
    order: Literal["oldest", "newest"] = "oldest"


class Conversations(ApiView):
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
    @operation("list_messages", page_shape(Message))
    def get(self, id: str, query: MessageQuery) -> Any:
        """Read a conversation's messages. A run adds its own when it ends."""
        rows = own.shown_messages(own.get_conversation(self.actor, id))
        pager = Pager(self.http_request, query)
        page = pager.rows(rows, "offset" if query.order == "oldest" else "-offset")
        return pager.reply(describe_messages(self.actor, page))
