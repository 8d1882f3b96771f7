"""Every tool with what is known about it, in a constant number of queries."""

import re
from dataclasses import dataclass, field
from itertools import combinations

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


@dataclass
class Listing:
    """Templates must not reach through `tool`: they call whatever is callable, and a tool may be."""

    tool: Tool
    policy: ToolPolicy
    calls: int = 0
    errors: int = 0
    agents: list[AgentSpec] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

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


def catalogue() -> dict[str, Listing]:
    inventory, rates = Inventory(), error_rates(days=DAYS)
    policies = {policy.tool: policy for policy in ToolPolicy.objects.all()}
    specs = sorted(inventory.agents.values(), key=lambda spec: spec.name)
    held = {spec.name: {tool.name: tool for tool in inventory.tools_of(spec)} for spec in specs}
    # A code agent may hold a tool that is registered nowhere.
    tools = {name: tool for own in held.values() for name, tool in own.items()} | inventory.tools
    listings = {}
    for name, tool in sorted(tools.items()):
        listings[name] = Listing(
            tool,
            policies.get(name) or ToolPolicy(tool=name),
            *rates.get(name, (0, 0)),
            agents=[s for s in specs if name in held[s.name] or (s.all_tools and name in inventory.tools)],
            groups=[group.name for group in inventory.groups.values() if name in group.tools],
        )
    _warn(list(listings.values()))
    return listings


def _warn(listings: list[Listing]) -> None:
    pieces = []
    for listing in listings:
        words = re.findall(r"[^\W_]+", listing.description.lower())
        text = " ".join(words)
        telling = set(words) - _FILLER - set(re.findall(r"[^\W_]+", listing.name.lower()))
        if len(text.encode()) < SHORTEST_DESCRIPTION or not telling:
            listing.warnings.append(
                _("The description is vague. Say what the tool does, and when to use it.")
            )
        if listing.policy.enabled and text:
            pieces.append((listing, {text[start : start + 3] for start in range(max(1, len(text) - 2))}))
    twins: dict[str, list[str]] = {listing.name: [] for listing in listings}
    for (first, ours), (second, theirs) in combinations(pieces, 2):
        if (shared := len(ours & theirs)) >= ALIKE * (len(ours) + len(theirs) - shared):
            twins[first.tool.name].append(second.tool.name)
            twins[second.tool.name].append(first.tool.name)
    for listing in listings:
        if names := twins[listing.name]:
            text = _("The description is nearly that of %s, so a model may confuse them.")
            listing.warnings.append(text % ", ".join(names))
