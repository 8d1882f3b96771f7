"""The tools of one exchange with a model: which are allowed, and which of those it is shown."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from agents.definitions import catalog
from agents.definitions.spec import AgentSpec
from agents.engine.journal.execution import Execution
from agents.engine.steps import replay
from agents.engine.steps.offer_login import OfferLogin
from agents.errors import NotFound
from agents.feature import features
from agents.models import Run, Step
from agents.models.step_kind import StepKind
from agents.principals import Principal
from tools import Tool, ToolContext, registry
from tools.contract import may_call
from tools.schema import closed_object, definition

LOADER = "load_tools"


def _definition(name: str, description: str, parameter: str, schema: dict[str, Any]) -> dict[str, Any]:
    parameters = closed_object({parameter: {"type": "string", **schema}}, [parameter])
    return definition(name, description, parameters)


class Delegate(Tool):
    """Another agent as a tool. The engine starts a child run for it, whose own calls meet the gate."""

    effect = "read"
    source = "agent"
    visitors = True  # its audience decides

    def __init__(self, agent: AgentSpec) -> None:
        self.agent = agent
        self.label = agent.label

    def get_definition(self) -> dict[str, Any]:
        description = f"Ask the agent “{self.agent.label}”. {self.agent.description}".strip()
        message = {"minLength": 1, "description": "The whole request: it sees nothing of this conversation."}
        return _definition(f"ask_{self.agent.name}", description, "message", message)

    def is_available(self, user: Any) -> bool:
        return self.agent.admits(Principal.of(user))

    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        raise TypeError("A delegate is run by the engine, as a child run.")


class Loader(Tool):
    effect = "read"
    visitors = True

    def __init__(self, groups: Mapping[str, tuple[str, list[str]]]) -> None:
        self.groups = groups  # description and tool names, by name

    def get_definition(self) -> dict[str, Any]:
        lines = "".join(f"\n- {name}: {description}" for name, (description, _) in self.groups.items())
        description = f"Get more tools, when the request needs them. The groups are:{lines}"
        return _definition(LOADER, description, "group", {"enum": list(self.groups)})

    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        return {"now_available": self.groups[args["group"]][1]}


def loaded_groups(run: Run, steps: Iterable[Step]) -> list[str]:
    loads = (step for step in steps if (step.kind, step.key, step.status) == ("tool", LOADER, "succeeded"))
    names = [*run.input.get("loaded_groups", ()), *(step.input["arguments"].get("group") for step in loads)]
    return list(dict.fromkeys(names))


class Toolbox:
    def __init__(
        self,
        execution: Execution,
        tools: bool | Sequence[str | Tool] | None,
        groups: Sequence[str] = (),
        delegates: Sequence[str] = (),
    ) -> None:
        if isinstance(tools, str):
            raise TypeError("`tools` must be a list of names or tools, True for all, or False for none.")
        self.execution = execution
        self.everything = tools is True
        self.chosen = () if isinstance(tools, bool) or tools is None else tools
        self.groups = [group for name, group in execution.config.tool_groups.items() if name in groups]
        self.delegates = {f"ask_{name}": name for name in delegates}
        # An exchange that says nothing of tools, such as a helper's question, gets none of these either.
        given = (tool for each in features() for tool in each.tools(execution.config.agent))
        has_tools = tools not in (None, False) or groups or delegates
        self.own = {tool.name: tool for tool in given} if has_tools else {}
        self._available: dict[str, Tool] | None = None

    def kind_of(self, tool: str) -> str:
        """The kind of step that a call becomes. It reads no rows, so a replay decides the same."""
        if tool in self.own:
            return self.own[tool].kind
        own = (kind.name for kind in StepKind.known.values() if kind.tool and kind.tool == tool)
        return "agent" if tool in self.delegates else next(own, "tool")

    def allowed(self) -> dict[str, Tool]:
        """The allow-list as it stands now: a tool may have been switched off or tightened meanwhile."""
        names = [tool for tool in self.chosen if isinstance(tool, str)]
        names += [name for group in self.groups for name in group["tools"]]
        tools = self._all_tools() if self.everything else registry.find(names) if names else {}
        if loose := [tool for tool in self.chosen if not isinstance(tool, str)]:
            tools = tools | registry.with_policies(loose)
        for name, agent in self.delegates.items():
            with contextlib.suppress(NotFound):
                tools = tools | {name: Delegate(catalog.find(agent))}
        tools = replay.stand_ins(self.execution, tools) | self.own
        self._available = {name: tool for name, tool in tools.items() if may_call(tool, self.execution.user)}
        if self.execution.principal.visitor and len(self._available) < len(tools):
            self._available.setdefault(OfferLogin.name, OfferLogin())
        on_demand = {
            group["name"]: (group["description"], members)
            for group in self.groups
            if group["on_demand"]
            and (members := [name for name in group["tools"] if name in self._available])
        }
        if on_demand:
            self._available[LOADER] = Loader(on_demand)
        return tools | self._available

    def _all_tools(self) -> dict[str, Tool]:
        named = self.execution.config.agent.allowed_tools
        return {
            name: tool
            for name, tool in registry.all_tools().items()
            if name in named or not tool.only_by_name
        }

    def offer(self) -> dict[str, Any]:
        """The `tools` that the model is shown, and their `sensitive` parameters."""
        if self._available is None:
            self.allowed()
        execution = self.execution
        loaded = loaded_groups(execution.run, execution.steps_before(execution.position))
        hidden = {name for name, tool in self.own.items() if not tool.offered}
        wanted = {tool if isinstance(tool, str) else tool.name for tool in self.chosen}
        for group in self.groups:
            (hidden if group["on_demand"] and group["name"] not in loaded else wanted).update(group["tools"])
        available = self._available or {}
        return {
            "tools": [
                tool.get_definition() for name, tool in available.items() if name not in hidden - wanted
            ],
            "sensitive": {name: list(tool.sensitive) for name, tool in available.items() if tool.sensitive},
        }
