from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.urls import path
from django.utils.translation import gettext as _
from pydantic import Field

from agents.api.base import ApiView, Reply, operation
from agents.api.paging import PageQuery, Pager, page_shape
from agents.api.parsing import Body, Id
from agents.errors import Forbidden, Invalid
from agents.features.memory import models
from agents.features.memory.tools import tidy
from agents.services.access import Actor
from agents.services.access.lookup import get_or_not_found


class Memory(Reply):
    id: Id
    text: str
    created_at: datetime


class MemoryText(Body):
    text: str = Field(max_length=models.MAX_CHARS)


def _own(actor: Actor) -> QuerySet[models.Memory]:
    actor.require_scope("run")
    if actor.reachable_rows():  # or it could put words before agents that it is not for
        raise Forbidden("forbidden", _("Memory is shared by all agents, and this API key is only for some."))
    return models.Memory.objects.filter(user=actor.user)


def _described(fact: models.Memory) -> dict[str, Any]:
    return {"id": str(fact.pk), "text": fact.text, "created_at": fact.created_at}


class Memories(ApiView):
    @operation("list_memories", page_shape(Memory))
    def get(self, query: PageQuery) -> Any:
        """List what agents remember about you, oldest first."""
        pager = Pager(self.http_request, query)
        return pager.reply(map(_described, pager.rows(_own(self.actor), "created_at")))

    @operation("delete_memories", None, status=204)
    def delete(self) -> None:
        """Delete all that agents remember about you."""
        _own(self.actor).delete()


class OneMemory(ApiView):
    @operation("change_memory", Memory)
    def patch(self, id: str, body: MemoryText) -> Any:
        """Correct a fact."""
        fact = get_or_not_found(_own(self.actor), id)
        if not (text := tidy(body.text)):
            raise Invalid("invalid_request", _("The text is empty."))
        _own(self.actor).filter(pk=fact.pk).update(text=text)
        return _described(fact) | {"text": text}

    @operation("delete_memory", None, status=204)
    def delete(self, id: str) -> None:
        """Delete a fact."""
        get_or_not_found(_own(self.actor), id).delete()


urlpatterns = [
    path("memories/", Memories.as_view(), name="api-memories"),
    path("memories/<str:id>/", OneMemory.as_view(), name="api-memory"),
]
