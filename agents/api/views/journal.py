"""What happened in a run: afterwards as steps, or as it happens as events."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal

from django.http import HttpResponse, HttpResponseBase

from agents.api import streaming
from agents.api.base import ApiView, Reply, operation
from agents.api.paging import PageQuery, Pager, page_shape
from agents.api.parsing import Id, Query
from agents.api.stream_places import StreamPlace
from agents.api.views.runs import Problem, Usage
from agents.models.step_kind import StepKind
from agents.services.runs import events
from agents.services.runs.control import get_run
from agents.services.runs.describing import describe_step, steps_of
from tools.plumbing import jsontext


class StepUsage(Usage):
    reasoning_tokens: int


class Step(Reply):
    """The fields after `usage` are for staff, and for others only if the agent shows details."""

    position: int
    kind: Literal[*StepKind.known]  # type: ignore[valid-type]
    name: str
    label: str
    status: Literal["running", "waiting", "succeeded", "failed", "cancelled", "unknown"]
    error: Problem | None
    started_at: datetime
    duration_ms: int | None
    child: Id | None
    usage: StepUsage | None = None
    effect: str = ""
    arguments: Any = None
    result: Any = None
    request: Any = None
    reply: Any = None
    agent: str = ""
    module: str = ""
    action: str = ""
    preset: str = ""
    model: str = ""
    left_out: int = 0
    """How many earlier messages did not fit into the request."""
    detail: str = ""
    """A traceback, for those who may read the log."""


class Event(Reply):
    id: str
    event: Literal["status", "text", "reasoning", "reset", "tool_call", "tool_result", "approval", "done"]
    data: str
    """A JSON object."""


class EventQuery(Query):
    last_event_id: str = ""
    """For clients that cannot set the header, which wins."""


class Steps(ApiView):
    for_visitors = True

    @operation("list_steps", page_shape(Step))
    def get(self, id: str, query: PageQuery) -> Any:
        """Read a run's log, in order."""
        steps = steps_of(get_run(self.actor, id))
        pager = Pager(self.http_request, query)
        page = pager.items(steps, lambda step: step.position)
        return pager.reply(describe_step(self.actor, step, steps) for step in page)


class Events(ApiView):
    for_visitors = True

    @operation(
        "follow_run",
        Event,
        media_type=streaming.MEDIA_TYPE,
        headers={"Last-Event-ID": "Go on after this event."},
    )
    def get(self, id: str, query: EventQuery) -> Any:
        """Follow a run as server-sent events, up to `done`."""
        actor, run = self.actor, get_run(self.actor, id)
        if (last_id := last_event_id(self, query)) == events.END:
            return HttpResponse(status=204)  # tells a browser's EventSource not to reconnect
        return reply_with_events(self, events.follow(actor, run, last_id))


def last_event_id(view: ApiView, query: EventQuery) -> str:
    return view.http_request.headers.get("Last-Event-ID") or query.last_event_id


def reply_with_events(view: ApiView, followed: Iterator[events.Event | None]) -> HttpResponseBase:
    if view.http_request.method == "HEAD":
        return HttpResponse(content_type=streaming.MEDIA_TYPE)
    frames = (
        streaming.frame(jsontext.dumps(event.data), event=event.type, id=event.id) if event else None
        for event in followed
    )
    return streaming.event_stream(view.http_request, frames, StreamPlace(view.actor.principal))
