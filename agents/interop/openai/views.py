import functools
from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.utils.translation import gettext as _

from agents.api.authentication import actor_of
from agents.api.base import self_contained
from agents.api.replies import Refused, json_reply
from agents.api.stream_places import StreamPlace
from agents.api.streaming import event_stream
from agents.definitions.spec import AgentSpec
from agents.errors import NotFound, StewardError
from agents.interop.openai.answers import Answer
from agents.interop.openai.errors import error_reply
from agents.interop.openai.requests import read_completion
from agents.services.access import Actor, usable_agent, usable_agents
from agents.services.runs.resending import start_once

View = Callable[..., HttpResponseBase]


def endpoint(method: str) -> Callable[[View], View]:
    def decorate(view: View) -> View:
        @functools.wraps(view)
        def handle(request: HttpRequest, **arguments: str) -> HttpResponseBase:
            try:
                actor = actor_of(request, cookie=False)
                if request.method != method:
                    raise Refused(405, "method_not_allowed", _("This address takes %s.") % method)
                return view(request, actor, **arguments)
            except Exception as error:
                reply = error_reply(request, error)
                reply["Allow"] = method
                return reply

        return self_contained(handle)

    return decorate


def _as_model(agent: AgentSpec) -> dict[str, Any]:
    # An agent in code has no date, and clients require the field.
    required = {"id": agent.name, "object": "model", "created": 0, "owned_by": "steward"}
    return required | {"name": agent.label, "description": agent.description}


@endpoint("GET")
def models(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    return json_reply({"object": "list", "data": [_as_model(agent) for agent in usable_agents(actor)]})


@endpoint("GET")
def model(request: HttpRequest, actor: Actor, name: str) -> HttpResponseBase:
    return json_reply(_as_model(usable_agent(actor, name)))


@endpoint("POST")
def completions(request: HttpRequest, actor: Actor) -> HttpResponseBase:
    completion = read_completion(request, actor)
    # Before the run starts, or a client that is refused and tries again would start two.
    place = StreamPlace(actor.principal) if completion.stream else None
    run, repeated = start_once(actor, completion.submission, lambda: completion.run_request(actor))
    answer = Answer(request, actor, completion, run)
    reply: HttpResponseBase
    try:
        reply = event_stream(request, answer.frames(), place) if place else json_reply(answer.whole())
    except StewardError as error:
        reply = error_reply(request, error)
    reply["X-Request-Id"] = str(run.pk)
    if repeated:
        reply["Idempotent-Replayed"] = "true"
    return reply


@self_contained
def unknown(request: HttpRequest, path: str = "") -> HttpResponseBase:
    text = _("This server has only models and chat/completions.")
    if path.startswith("responses"):
        text += " " + _("Set the client to Chat Completions: in n8n, switch off “Use Responses API”.")
    return error_reply(request, NotFound("unknown_url", text))
