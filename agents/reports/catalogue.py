"""Every tool with what is known about it, in a constant number of queries."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.definitions.spec import AgentSpec
from agents.reports.tools import error_rates
from agents.services.configuration.inventory import Inventory
from tools import Tool
from tools.contract import strictest
from tools.decorator import FunctionTool
from tools.models import ToolPolicy

DAYS = 30
SHORTEST_DESCRIPTION = 20  # bytes, so that a script with one sign for a word is not held to be terse
ALIKE = 0.8  # the share of three-letter pieces that two descriptions have in common
COMPARED_CHARS = 1000
NAMED_TWINS = 3

_FILLER = set(re.findall(r"\w+", "a an the this it of for to and that tool function use does gets get data"))
SOURCES = {
    "code": gettext_lazy("Code"),
    "model": gettext_lazy("Django model"),
    "http": gettext_lazy("HTTP"),
    "mcp": gettext_lazy("MCP server"),
}
EFFECTS = {
    "read": gettext_lazy("Only reads"),
    "write": gettext_lazy("Changes the database"),
    "external": gettext_lazy("Acts outside"),
}
APPROVERS = {
    "none": gettext_lazy("None"),
    "user": gettext_lazy("The person who asked"),
    "staff": gettext_lazy("Staff"),
}


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text[:COMPARED_CHARS].lower())


class Likeness:
    """Which descriptions are nearly the same."""

    def __init__(self, descriptions: dict[str, str]) -> None:
        self._descriptions = descriptions

    def twins_of(self, name: str) -> list[str]:
        ours, size = self._pieces.get(name, (0, 0))
        return [
            other
            for other, (theirs, their_size) in self._pieces.items()
            if (shared := (ours & theirs).bit_count()) >= ALIKE * (size + their_size - shared)
            and other != name
        ]

    @cached_property
    def _pieces(self) -> dict[str, tuple[int, int]]:
        """Each tool's pieces as the bits of a number, which are quick to compare, and their count."""
        places: dict[str, int] = {}
        found = {}
        for name, description in self._descriptions.items():
            if text := " ".join(_words(description)):
                pieces = {text[start : start + 3] for start in range(max(1, len(text) - 2))}
                found[name] = sum(1 << places.setdefault(piece, len(places)) for piece in pieces), len(pieces)
        return found


@dataclass
class Listing:
    """Templates must not reach through `tool`: they call whatever is callable, and a tool may be."""

    tool: Tool
    policy: ToolPolicy
    likeness: Likeness
    calls: int = 0
    errors: int = 0
    agents: list[AgentSpec] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.tool.name

    @property
    def description(self) -> str:
        return self.tool.description

    @property
    def source(self) -> str:
        return str(SOURCES.get(self.tool.source, self.tool.source))

    @property
    def effect(self) -> str:
        if self.tool.effect == "read" and self.tool.outbound:
            return _("Reads, and its arguments reach outsiders")
        return str(EFFECTS[self.tool.effect])

    @property
    def approval(self) -> str:
        floor, tool = self.policy.approval, self.tool
        own_rule = type(tool).approval_for not in (Tool.approval_for, FunctionTool.approval_for)
        if own_rule or callable(tool.approval):
            return {
                "none": _("Depends on the arguments"),
                "user": _("At least the person who asked"),
            }.get(floor, str(APPROVERS["staff"]))
        return str(APPROVERS[strictest(floor, tool.approval_for({}))])  # type: ignore[arg-type]

    @property
    def error_percent(self) -> float:
        return 100 * self.errors / self.calls if self.calls else 0

    @property
    def warnings(self) -> list[str]:
        """Worked out only for the tools on the page, since each is compared with every other."""
        words, found = _words(self.description), []
        telling = set(words) - _FILLER - set(_words(self.name))
        if len(" ".join(words).encode()) < SHORTEST_DESCRIPTION or not telling:
            found.append(_("The description is vague. Say what the tool does, and when to use it."))
        if twins := self.likeness.twins_of(self.name):
            names = ", ".join(twins[:NAMED_TWINS])
            if more := len(twins[NAMED_TWINS:]):
                names = _("%(names)s and %(more)d more") % {"names": names, "more": more}
            found.append(_("The description is nearly that of %s, so a model may confuse them.") % names)
        return found


def catalogue(inventory: Inventory | None = None) -> dict[str, Listing]:
    inventory, rates = inventory or Inventory(), error_rates(days=DAYS)
    policies = {policy.tool: policy for policy in ToolPolicy.objects.all()}
    specs = sorted(inventory.agents.values(), key=lambda spec: spec.name)
    held = {spec.name: {tool.name: tool for tool in inventory.tools_of(spec)} for spec in specs}
    # A code agent may hold a tool that is registered nowhere.
    tools = {name: tool for own in held.values() for name, tool in own.items()} | inventory.tools
    tools = dict(sorted(tools.items()))
    off = {name for name, policy in policies.items() if not policy.enabled}
    likeness = Likeness({name: tool.description for name, tool in tools.items() if name not in off})
    members = {name: set(group.tools) for name, group in inventory.groups.items()}
    listings = {}
    for name, tool in tools.items():
        listings[name] = Listing(
            tool,
            policies.get(name) or ToolPolicy(tool=name),
            likeness,
            *rates.get(name, (0, 0)),
            agents=[s for s in specs if name in held[s.name] or (s.all_tools and name in inventory.tools)],
            groups=[group for group, names in members.items() if name in names],
        )
    return listings
