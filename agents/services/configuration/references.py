"""Which settings name which things. Forms, imports, the doctor and "used by" all read it from here."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.contrib.auth.models import Group
from django.utils.translation import gettext_lazy as _

from agents.feature import features
from agents.models import Agent, ApiKey, Budget, Preset, PublishedTool, Tone
from agents.services.configuration.inventory import Inventory
from tools.models import ToolGroup, ToolPolicy


@dataclass(frozen=True, eq=False)
class Target:
    """A kind of thing that settings name by plain text, since it may live in code or in another site."""

    noun: Any
    read: Callable[[Inventory], Mapping[str, bool]]

    def names(self, inventory: Inventory) -> Mapping[str, bool]:
        """All that exist, and whether each is active. One that is not may be named ahead of time."""
        if self not in inventory.names:
            inventory.names[self] = self.read(inventory)
        return inventory.names[self]


def _column(model: Any, name: str) -> Callable[[Inventory], Mapping[str, bool]]:
    return lambda inventory: dict.fromkeys(model.objects.values_list(name, flat=True), True)


TOOL = Target(_("tool"), lambda found: {name: name in found.tools for name in found.potential_tools})
AGENT = Target(_("agent"), lambda found: {name: name in found.active_agents for name in found.agents})
TOOL_GROUP = Target(_("tool group"), lambda found: dict.fromkeys(found.groups, True))
PRESET = Target(_("preset"), _column(Preset, "key"))
TONE = Target(_("tone"), _column(Tone, "key"))
GROUP = Target(_("group"), _column(Group, "name"))


@dataclass(frozen=True)
class Reference:
    """A setting that holds one name or a list of them. One of `Agent` holds for agents in code too."""

    model: Any
    key: str
    target: Target
    essential: bool = False  # its holder does not work as it should while the name leads nowhere

    @staticmethod
    def listed(value: Any) -> list[str]:
        return [value] if value and isinstance(value, str) else list(value or ())

    def uses(self, inventory: Inventory) -> Iterator["Use"]:
        holders = inventory.specs if self.model is Agent else self.model._default_manager.all()
        return (
            Use(self, holder, name) for holder in holders for name in self.listed(getattr(holder, self.key))
        )


class Use(NamedTuple):
    reference: Reference
    holder: Any  # a row, or an `AgentSpec`
    name: str


_CORE = [
    Reference(Agent, "allowed_tools", TOOL, essential=True),
    Reference(Agent, "tool_groups", TOOL_GROUP, essential=True),
    Reference(Agent, "delegates", AGENT, essential=True),
    Reference(Agent, "preset", PRESET, essential=True),
    Reference(Agent, "tone", TONE, essential=True),
    Reference(Agent, "groups", GROUP, essential=True),
    Reference(ToolGroup, "tools", TOOL, essential=True),
    Reference(ToolPolicy, "tool", TOOL),
    Reference(PublishedTool, "tool", TOOL),
    Reference(Budget, "agent", AGENT),
    Reference(ApiKey, "agents", AGENT),
]


def references(model: Any = None) -> list[Reference]:
    found = [*_CORE, *(reference for each in features() for reference in each.references)]
    return [reference for reference in found if model in (None, reference.model)]


def users_of(target: Target, name: str, inventory: Inventory, model: Any = None) -> list[Any]:
    """The rows and agents that name this thing."""
    uses = (use for each in references(model) if each.target is target for use in each.uses(inventory))
    return [use.holder for use in uses if use.name == name]
