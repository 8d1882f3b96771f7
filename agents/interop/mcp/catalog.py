"""The tools that one caller is offered, and what calling them does. Nothing here needs the SDK."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import pydantic
from django.http import HttpRequest
from django.utils.translation import gettext as _
from pydantic import BaseModel, ConfigDict, Field

from agents.definitions.spec import AgentSpec
from agents.errors import Invalid, Throttled
from agents.interop import approvals
from agents.models import Run
from agents.models.published_tool import AGENT_PREFIX, GET_RUN, LIST_AGENTS
from agents.services.access import Actor, usable_agents
from agents.services.configuration.publishing import Publication, publications
from agents.services.runs import control
from agents.services.runs.citations import source_line
from agents.services.runs.describing import (
    describe_notices,
    describe_run,
    describe_step,
    notice_line,
    steps_of,
)
from agents.services.runs.starting import RunRequest, start_run
from tools.plumbing import jsontext
from tools.schema import parameters_of

WAIT_SECONDS = 25  # less than gunicorn gives a request by default


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Question(Arguments):
    message: str = Field(description="The whole request: the agent remembers nothing of earlier calls.")
    data: dict[str, Any] = Field(default_factory=dict, description="Structured input, if it takes any.")
    wait: float = Field(WAIT_SECONDS, ge=0, le=WAIT_SECONDS, description="Seconds to wait for the answer.")


class RunQuery(Arguments):
    run_id: str
    wait: float = Field(0, ge=0, le=WAIT_SECONDS, description="Seconds to wait if it is still working.")


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True)
class Result:
    text: str
    data: dict[str, Any]
    is_error: bool = False


@dataclass(frozen=True)
class Offer:
    name: str
    title: str
    description: str
    schema: dict[str, Any]
    call: Callable[[dict[str, Any]], Result]
    hints: dict[str, bool] = field(default_factory=dict)


class Catalog:
    def __init__(self, request: HttpRequest, actor: Actor) -> None:
        self.request, self.actor = request, actor
        self.retry_after = 0  # seconds, if a run was refused for now

    def offers(self) -> dict[str, Offer]:
        reads = {"readOnlyHint": True}
        listing = "List the agents that you may ask, each with the tool that asks it."
        inspecting = "Read a run: its status, answer, cost, steps and the approvals that it waits for."
        offers = [
            Offer(LIST_AGENTS, "List agents", listing, Arguments.model_json_schema(), self._agents, reads),
            Offer(GET_RUN, "Inspect a run", inspecting, RunQuery.model_json_schema(), self._inspect, reads),
        ]
        if self.actor.in_scope("run"):
            offers += map(self._agent_offer, usable_agents(self.actor))
            offers += map(self._tool_offer, publications(self.actor))
        named: dict[str, Offer] = {}
        for offer in offers:
            named.setdefault(offer.name, offer)
        return named

    def _agent_offer(self, agent: AgentSpec) -> Offer:
        description = agent.description or f"Ask the agent “{agent.label}”."
        schema = Question.model_json_schema()
        return Offer(AGENT_PREFIX + agent.name, agent.label, description, schema, partial(self._ask, agent))

    def _tool_offer(self, published: Publication) -> Offer:
        tool, call = published.tool, partial(self._call, published)
        hints = {"readOnlyHint": tool.effect == "read", "idempotentHint": tool.effect == "read"}
        schema = {**parameters_of(tool), "type": "object"}
        return Offer(published.name, str(tool.label), tool.description, schema, call, hints)

    def _agents(self, arguments: dict[str, Any]) -> Result:
        _read(Arguments, arguments)
        agents = [
            {"name": each.name, "label": each.label, "description": each.description}
            | {"tool": AGENT_PREFIX + each.name}
            for each in usable_agents(self.actor)
        ]
        return Result(jsontext.dumps({"agents": agents}), {"agents": agents})

    def _inspect(self, arguments: dict[str, Any]) -> Result:
        query = _read(RunQuery, arguments)
        run = control.wait_for(control.get_run(self.actor, query.run_id), query.wait)
        steps = steps_of(run)
        data = self._described(run)
        data["steps"] = [describe_step(self.actor, step, steps, request=False) for step in steps]
        return Result(jsontext.dumps(data), data)

    def _ask(self, agent: AgentSpec, arguments: dict[str, Any]) -> Result:
        question = _read(Question, arguments)
        return self._run(agent, question.message, question.data or None, question.wait)

    def _call(self, published: Publication, arguments: dict[str, Any]) -> Result:
        return self._run(published.spec, "", arguments, WAIT_SECONDS)

    def _run(self, agent: AgentSpec, message: str, data: Any, wait: float) -> Result:
        request = RunRequest(agent=agent, message=message, data=data, stateless=True, via="mcp")
        try:
            run = control.wait_for(start_run(self.actor, request), wait)
        except Throttled as refusal:
            self.retry_after = refusal.retry_after
            raise
        described = self._described(run)
        links = "".join(f"\n\n{notice_line(each)}" for each in described["notices"] if "url" in each)
        if not run.finished:
            return Result(described["next"] + links, described)
        if run.status != "succeeded":
            return Result(
                (run.error_message or _("The run was cancelled.")) + links, described, is_error=True
            )
        text = run.answer_or_data
        if described["citations"]:  # most clients give their model only the text
            text += "\n\n" + "\n".join(map(source_line, described["citations"]))
        return Result(
            text + links, described, is_error=bool(agent.direct_tool) and run.data["status"] == "error"
        )

    def _described(self, run: Run) -> dict[str, Any]:
        described = describe_run(self.actor, run)
        described["notices"] = describe_notices(run, self.request.build_absolute_uri)
        if not run.finished:
            pending = described["approvals"]
            working = run.delayed_by["message"] if run.delayed_by else _("The run is still working.")
            state = approvals.notice(self.request, pending) if pending else working
            advice = _('Do not repeat the call. Get the result from get_run with run_id "%s".') % run.pk
            described |= {
                "approvals": approvals.with_links(self.request, pending),
                "next": f"{state}\n\n{advice}",
            }
        return described


def _read(shape: type[A], arguments: dict[str, Any]) -> A:
    try:
        return shape.model_validate(arguments)
    except pydantic.ValidationError as error:
        problems = (f"{str(each['loc'][0])[:100]}: {each['msg']}." for each in error.errors()[:10])
        raise Invalid("invalid_arguments", " ".join(problems)) from None
