from datetime import datetime
from typing import Any, Literal

from django.urls import path
from pydantic import Field

from agents.api.base import ApiView, Reply, operation
from agents.api.paging import PageQuery, Pager, page_shape
from agents.api.parsing import Body, Id
from agents.api.views.conversations import Conversation, Message
from agents.api.views.runs import IDEMPOTENT
from agents.features.handover import customers, models, staff
from agents.features.handover.taking import MAX_REASON_CHARS
from agents.services.conversations.messages import describe_conversations, describe_messages


class Customer(Reply):
    username: str | None
    """Null for a visitor."""
    email: str
    """A visitor's has not been verified."""


class Handover(Reply):
    id: Id
    conversation: Id
    title: str
    agent: str
    status: Literal["waiting", "claimed", "closed"]
    cause: Literal["agent", "customer", "staff", "failure"]
    reason: str
    customer: Customer
    claimed_by: str | None
    created_at: datetime
    closed_at: datetime | None


class Note(Reply):
    author: str
    text: str
    created_at: datetime


class HandoverQuery(PageQuery):
    status: Literal["open", "closed", "all"] = "open"


class SteppingIn(Body):
    conversation: Id


class StaffText(Body):
    message: str


class AskingForPerson(Body):
    reason: str = Field("", max_length=MAX_REASON_CHARS)


class Address(Body):
    email: str = Field(max_length=254)
    """Empty takes it back."""


def _described(handover: models.Handover) -> dict[str, Any]:
    conversation = staff.conversation_of(handover)
    return {
        "id": str(handover.pk),
        "conversation": str(conversation.pk),
        "title": conversation.title,
        "customer": {
            "username": conversation.user and conversation.user.get_username(),
            "email": conversation.address,
        },
        "claimed_by": handover.claimed_by and staff.name_of(handover.claimed_by),
        **{
            name: getattr(handover, name)
            for name in ("agent", "status", "cause", "reason", "created_at", "closed_at")
        },
    }


def _note(note: models.StaffNote) -> dict[str, Any]:
    return {name: getattr(note, name) for name in Note.model_fields}


def _key(view: ApiView) -> str:
    return view.http_request.headers.get("Idempotency-Key", "")


class Handovers(ApiView):
    @operation("list_handovers", page_shape(Handover))
    def get(self, query: HandoverQuery) -> Any:
        """For staff: list the conversations that were handed over, oldest first."""
        rows = staff.visible(self.actor)
        if query.status != "all":
            rows = rows.filter(closed_at__isnull=query.status == "open")
        pager = Pager(self.http_request, query)
        return pager.reply(map(_described, pager.rows(rows, "created_at")))

    @operation("step_in", Handover, status=201, errors=[404, 409])
    def post(self, body: SteppingIn) -> Any:
        """Take a conversation from its agent, and claim it. It takes log rights too."""
        return _described(staff.step_in(self.actor, body.conversation))


class OneHandover(ApiView):
    @operation("get_handover", Handover)
    def get(self, id: str) -> Any:
        """Read a hand-over."""
        return _described(staff.get(self.actor, id))


class Transcript(ApiView):
    @operation("list_handover_messages", page_shape(Message))
    def get(self, id: str, query: PageQuery) -> Any:
        """Read its conversation, up to when it was given back."""
        pager = Pager(self.http_request, query)
        rows = pager.rows(staff.transcript(staff.get(self.actor, id)).filter(internal=False), "offset")
        return pager.reply(describe_messages(self.actor, rows))


class Claim(ApiView):
    @operation("claim_handover", Handover, errors=[409])
    def post(self, id: str) -> Any:
        """Make it yours. Of two who try, one succeeds."""
        return _described(staff.claim(self.actor, id))


class StaffReply(ApiView):
    @operation("reply_to_handover", Message, status=201, errors=[409], headers=IDEMPOTENT)
    def post(self, id: str, body: StaffText) -> Any:
        """Write to the customer under your own name. This claims it, if nobody has."""
        return describe_messages(self.actor, [staff.reply(self.actor, id, body.message, _key(self))])[0]


class Notes(ApiView):
    @operation("list_notes", page_shape(Note))
    def get(self, id: str, query: PageQuery) -> Any:
        """Read the notes that staff have left on its conversation."""
        notes, pager = (
            staff.conversation_of(staff.get(self.actor, id)).staff_notes,
            Pager(self.http_request, query),
        )
        return pager.reply(map(_note, pager.rows(notes.all(), "created_at")))

    @operation("add_note", Note, status=201, headers=IDEMPOTENT)
    def post(self, id: str, body: StaffText) -> Any:
        """Leave a note. Neither the customer nor the model gets it."""
        return _note(staff.add_note(self.actor, id, body.message, _key(self)))


class Release(ApiView):
    @operation("release_handover", Handover, errors=[409])
    def post(self, id: str) -> Any:
        """Put it back among those that wait, whoever has claimed it."""
        return _described(staff.release(self.actor, id))


class Close(ApiView):
    @operation("close_handover", Handover)
    def post(self, id: str) -> Any:
        """Give the conversation back to its agent."""
        return _described(staff.close(self.actor, id))


class OwnHandover(ApiView):
    for_visitors = True

    @operation("ask_for_person", Conversation)
    def post(self, id: str, body: AskingForPerson) -> Any:
        """Hand your own conversation over to staff, if its agent has any."""
        return describe_conversations([customers.ask_for_person(self.actor, id, body.reason)])[0]

    @operation("stop_waiting", None, status=204, errors=[409])
    def delete(self, id: str) -> None:
        """Go back to the agent, unless a person has joined."""
        customers.stop_waiting(self.actor, id)


class OwnAddress(ApiView):
    for_visitors = True

    @operation("leave_address", None, status=204)
    def post(self, id: str, body: Address) -> None:
        """Leave an address for the replies and outcomes that you do not see in time."""
        customers.leave_address(self.actor, id, body.email)


urlpatterns = [
    path("conversations/<str:id>/handover/", OwnHandover.as_view(), name="api-own-handover"),
    path("conversations/<str:id>/address/", OwnAddress.as_view(), name="api-own-address"),
    path("handovers/", Handovers.as_view(), name="api-handovers"),
    path("handovers/<str:id>/", OneHandover.as_view(), name="api-handover"),
    path("handovers/<str:id>/messages/", Transcript.as_view(), name="api-handover-messages"),
    path("handovers/<str:id>/claim/", Claim.as_view(), name="api-handover-claim"),
    path("handovers/<str:id>/reply/", StaffReply.as_view(), name="api-handover-reply"),
    path("handovers/<str:id>/notes/", Notes.as_view(), name="api-handover-notes"),
    path("handovers/<str:id>/release/", Release.as_view(), name="api-handover-release"),
    path("handovers/<str:id>/close/", Close.as_view(), name="api-handover-close"),
]
