"""What agents can be given, and who may give it.

An agent acts with its user's permissions, so whoever writes its prompt could misuse them. Editing an agent
therefore takes the permissions of its tools.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from django.apps import apps
from django.utils.translation import gettext as _

from agents.definitions import catalog, registry
from agents.definitions.spec import AgentSpec
from agents.errors import Forbidden
from agents.models import Agent
from agents.services.access import Actor
from tools import Tool
from tools import registry as tool_registry
from tools.models import ToolGroup


class Inventory:
    """What an agent can be given. A tool that a policy switches off counts too: it can be switched on."""

    def __init__(self) -> None:
        self.names: dict[object, Mapping[str, bool]] = {}  # by the target of a reference

    @cached_property
    def tools(self) -> dict[str, Tool]:
        return tool_registry.all_tools(include_disabled=True)

    @cached_property
    def potential_tools(self) -> dict[str, Tool]:
        """Also those whose source is off: a prompt that is written meanwhile steers them once it is on."""
        return tool_registry.dormant_tools() | self.tools

    @cached_property
    def groups(self) -> dict[str, ToolGroup]:
        return {group.name: group for group in ToolGroup.objects.all()}

    @cached_property
    def knowledge(self) -> dict[str, Any]:
        bases = apps.get_model("steward", "KnowledgeBase").objects.prefetch_related("groups")
        return {base.name: base for base in bases}

    @cached_property
    def specs(self) -> list[AgentSpec]:
        """Also the inactive ones, and those that a code agent hides."""
        return [*map(AgentSpec.from_row, self._rows), *catalog.code_specs()]

    @cached_property
    def agents(self) -> dict[str, AgentSpec]:
        return {spec.name: spec for spec in self.specs}

    @cached_property
    def active_agents(self) -> set[str]:
        return {*registry.names(), *(row.name for row in self._rows if row.active)}

    @cached_property
    def _rows(self) -> list[Agent]:
        return list(Agent.objects.select_related("preset", "tone").prefetch_related("groups"))

    def tools_of(self, spec: AgentSpec, *, dormant: bool = False) -> Iterator[Tool]:
        known = self.potential_tools if dormant else self.tools
        groups = [self.groups[name] for name in spec.tool_groups if name in self.groups]
        names = [*spec.allowed_tools, *(name for group in groups for name in group.tools)]
        names += spec.named_in_steps("tool")
        yield from (known[name] for name in names if name in known)
        if spec.in_code:  # code may hold tools that are not registered
            held = getattr(registry.get(spec.name), "allowed_tools", ())
            yield from (tool for tool in held if isinstance(tool, Tool))

    def offered_at_once(self, spec: AgentSpec) -> int:
        """How many tools the model must choose among, before it loads a group on demand."""
        groups = [self.groups[name] for name in spec.tool_groups if name in self.groups]
        names = {*spec.allowed_tools, *(name for g in groups if not g.on_demand for name in g.tools)}
        tools = self.tools.keys() if spec.all_tools else names & self.tools.keys()
        return len(tools) + len(self.agents.keys() & set(spec.delegates))

    def obstacle(self, actor: Actor, specs: Iterable[AgentSpec]) -> str:
        """Why the actor may not steer these agents, or nothing."""
        pending, seen = list(specs), set()
        for spec in pending:
            if not actor.reaches(spec.name):
                return _("This API key is not for the agent %s.") % spec.name
        while pending and not actor.is_unrestricted:
            spec = pending.pop()
            if spec.all_tools:
                return _("Only a superuser may do this: it steers %s, an agent with all tools.") % spec.name
            tools = self.tools_of(spec, dormant=True)
            if lacking := sorted({t.name for t in tools if not t.is_available(actor.user)}):
                text = _("This steers the agent %(agent)s, which has tools that you may not use: %(tools)s.")
                return text % {"agent": spec.name, "tools": ", ".join(lacking)}
            for name in spec.knowledge:
                if name in self.knowledge and not self.knowledge[name].admits(actor.principal):
                    text = _("This steers the agent %(agent)s, which searches what you may not: %(name)s.")
                    return text % {"agent": spec.name, "name": name}
            for name in spec.children:
                if name not in seen and (delegate := self.agents.get(name)):
                    if not delegate.admits(actor.principal):
                        text = _(
                            "This steers the agent %(agent)s, which asks one that you may not: %(name)s."
                        )
                        return text % {"agent": spec.name, "name": name}
                    seen.add(name)
                    pending.append(delegate)
        return ""

    def require(self, actor: Actor, specs: Iterable[AgentSpec]) -> None:
        if reason := self.obstacle(actor, specs):
            raise Forbidden("forbidden", reason)
