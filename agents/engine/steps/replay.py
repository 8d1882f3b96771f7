"""A run that carries a recording takes its tools' results from there, so it needs nobody's rights.

The model and child runs are real. The recording is a payload of the root run, and is purged like any other.
"""

from dataclasses import replace
from typing import Any, NotRequired, TypedDict

from django.db.models import Q

from agents.definitions.spec import AgentSpec
from agents.engine.journal.execution import Execution
from agents.masking import MASK
from agents.models import Step
from tools import Tool, ToolContext
from tools.execution import Outcome
from tools.plumbing import jsontext
from tools.schema import parameters_of

REPLAYED, NOT_RECORDED = "replayed", "not_recorded"


class Recorded(TypedDict):
    tool: str  # as `recorded_name` gives it
    arguments: NotRequired[dict[str, Any]]  # if left out, any fit; so does any value for one that is masked
    result: Any  # as a tool would return it


class Recording(TypedDict):
    tools: list[str]  # those that count as available, `ask_<agent>` included
    results: list[Recorded]  # in the order of the calls


def recording_of(execution: Execution) -> Recording | None:
    root = execution.chain[0]
    return root.run.input["recording"] if root.config.agent.replays else None


def recorded_name(step: Step) -> str:
    """The key of a step in code or in a workflow may be any text, even a tool's name."""
    is_own = step.behaviour.runs_as_tool and not step.behaviour.is_guarded
    return f"step:{step.key}" if is_own else step.key


class StandIn(Tool):
    """Looks like a tool to the model and to the schema's check, but has none of its behaviour."""

    def __init__(self, tool: Tool, available: bool) -> None:
        self.definition, self.available = tool.get_definition(), available
        self.name, self.label = tool.name, tool.label
        self.effect, self.sensitive = tool.effect, tool.sensitive

    def get_definition(self) -> dict[str, Any]:
        return self.definition

    def is_available(self, user: Any) -> bool:
        return self.available

    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        raise TypeError("A stand-in is answered from the recording.")


def stand_ins(execution: Execution, tools: dict[str, Tool]) -> dict[str, Tool]:
    if (recording := recording_of(execution)) is None:
        return tools
    return {name: StandIn(tool, name in recording["tools"]) for name, tool in tools.items()}


def as_child(execution: Execution, agent: AgentSpec) -> AgentSpec:
    """The recording's user could ask it. An agent in code keeps its audience, because its code does run."""
    recording = recording_of(execution)
    if recording and not agent.in_code and f"ask_{agent.name}" in recording["tools"]:
        return replace(agent, audience="users")
    return agent


def recorded_outcome(execution: Execution, step: Step, tool: Tool, recording: Recording) -> Outcome | None:
    """None if no recorded call had these arguments. The step notes which result it took."""
    results, name = recording["results"], recorded_name(step)
    own = [index for index, entry in enumerate(results) if entry["tool"] == name]
    exact = [i for i in own if "arguments" in results[i] and _same(tool, results[i]["arguments"], step)]
    if not (fitting := exact or [index for index in own if "arguments" not in results[index]]):
        return None
    step.input["recorded"] = index = _next_among(execution, fitting)
    return replace(Outcome.of(results[index]["result"]), code=REPLAYED)


def _same(tool: Tool, recorded: dict[str, Any], step: Step) -> bool:
    """Leaving a parameter out is the same as giving its default."""
    parameters = parameters_of(tool).get("properties", {})
    defaults = {
        name: schema.get("default") for name, schema in parameters.items() if isinstance(schema, dict)
    }
    before, now = (
        jsontext.loads(jsontext.dumps(defaults | each)) for each in (recorded, step.input["arguments"])
    )
    return before.keys() == now.keys() and all(
        value == now[name] or MASK in str(value) for name, value in before.items()
    )


def _next_among(execution: Execution, fitting: list[int]) -> int:
    """A repeated call gets its results in turn, but none from before a change that has been replayed."""
    if len(fitting) == 1:
        return fitting[0]
    root = execution.chain[0].run
    steps = Step.objects.filter(Q(run=root) | Q(run__root=root), error_code=REPLAYED).only("input", "effect")
    used = {step.input["recorded"]: step.effect for step in steps}
    changed = max((index for index, effect in used.items() if effect != "read"), default=-1)
    return next((index for index in fitting if index > changed and index not in used), fitting[-1])
