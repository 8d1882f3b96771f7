"""What the playground beside the agent form posts to. It follows the run through the REST API."""

from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, JsonResponse, QueryDict
from django.urls import reverse

from agents.admin.configuration.agent_form import AgentForm
from agents.errors import StewardError
from agents.links import link
from agents.models import Agent
from agents.services.access import Actor
from agents.services.configuration import playground

UNNAMED = "unsaved_agent"


def form_data(request: HttpRequest) -> QueryDict:
    data = request.POST.copy()
    data["name"] = data.get("name", "").strip() or UNNAMED
    return data


def respond(request: HttpRequest, form: AgentForm, agent: Agent | None) -> JsonResponse:
    """The assembled prompt and, given a message, the run that answers it; or `problems`.

    A half-filled form is the ordinary case here, so its problems are part of a successful reply.
    """
    if form.is_valid():
        try:
            return JsonResponse(_trial(request, form.values(), agent))
        except (ValidationError, StewardError) as error:
            form.refuse(error)
    problems = [
        f"{form[name].label}: {message}" if name in form.fields else message
        for name, messages in form.errors.items()
        for message in messages
    ]
    return JsonResponse({"problems": problems})


def _trial(request: HttpRequest, values: dict[str, Any], agent: Agent | None) -> dict[str, Any]:
    actor = Actor(request.user)
    spec = playground.prepare(actor, values, agent)
    reply: dict[str, Any] = {"prompt": playground.assembled_prompt(spec)}
    if "message" in request.POST:
        sent = request.POST["message"], request.POST.get("history", "[]"), request.POST.get("data", "")
        run = playground.start_trial(actor, spec, *sent)
        reply["run"] = reverse("steward:api-run", args=[run.pk])
        reply["log"] = link(request, "admin:steward_run_change", run.pk) if actor.reads_logs else ""
        reply["skipped"] = playground.skipped_tools(spec)
    return reply
