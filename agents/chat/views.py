"""What the chat page needs beyond the REST API. These addresses are private to the page."""

from collections.abc import Generator
from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.middleware.csrf import get_token
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from pydantic import Field
from rest_framework.request import Request

from agents.api.base import ApiView
from agents.api.parsing import Query, read_query
from agents.api.replies import json_reply
from agents.api.stream_places import StreamPlace
from agents.api.streaming import event_stream, frame
from agents.chat import export, history, stream
from agents.conf import conf
from agents.services.conversations.own import get_conversation
from agents.services.conversations.sent import run_sent_with
from agents.services.conversations.state import mark_seen, stamp
from agents.services.runs.control import get_run, worker_is_alive
from tools.plumbing import jsontext


class Status(ApiView):
    for_visitors = True

    def get(self, request: Request) -> HttpResponse:
        """The token changes when the user logs in again, perhaps in another tab."""
        alive = not conf.REDIS_URL or worker_is_alive()  # without a broker, this process is the worker
        csrf = "" if self.actor.principal.visitor else get_token(self.http_request)
        return json_reply({"worker_alive": alive, "csrf": csrf})


class Sent(ApiView):
    for_visitors = True

    def get(self, request: Request, key: str) -> HttpResponse:
        run = run_sent_with(self.actor, key)
        conversation = str(run.conversation_id) if run and run.conversation_id else None
        return json_reply({"arrived": run is not None, "conversation": conversation})


class TurnQuery(Query):
    before: int | None = Field(None, ge=0, lt=2**31)
    unseen: bool = False  # the bubble is closed, so what is new may still be mailed


class Turns(ApiView):
    for_visitors = True

    def get(self, request: Request, id: str) -> HttpResponse:
        conversation = get_conversation(self.actor, id)
        query = read_query(self.http_request, TurnQuery)
        if not query.unseen:
            mark_seen(conversation.pk)
        now = stamp(conversation)
        turns, earlier = history.page(self.actor, conversation, query.before)
        about: dict[str, Any] = {"title": conversation.title, "agent": conversation.agent, "stamp": now}
        about |= {"held": conversation.held, "has_line": conversation.has_line, "email": conversation.address}
        return json_reply(about | {"turns": turns, "earlier": earlier})


class Stamp(ApiView):
    """An idle page asks this now and then, which takes less of a server than a stream for each."""

    for_visitors = True

    def get(self, request: Request, id: str) -> HttpResponse:
        return json_reply({"stamp": stamp(get_conversation(self.actor, id))})


class Changes(ApiView):
    for_visitors = True

    def get(self, request: Request, id: str) -> HttpResponseBase:
        changes = stream.changes(self.actor, get_run(self.actor, id))
        frames: Generator[Any, None, None] = (
            change and frame(jsontext.dumps(change.data), event=change.type) for change in changes
        )
        return event_stream(self.http_request, frames, StreamPlace(self.actor.principal))


class Export(ApiView):
    for_visitors = True

    def get(self, request: Request, id: str, extension: str) -> HttpResponse:
        conversation = get_conversation(self.actor, id)
        write, media_type = export.FORMATS[extension]
        name = slugify(conversation.title, allow_unicode=True)[:60] or "conversation"
        headers = {
            "Content-Disposition": content_disposition_header(True, f"{name}.{extension}"),
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }
        return HttpResponse(write(conversation), f"{media_type}; charset=utf-8", headers=headers)
