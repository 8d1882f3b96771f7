"""Tools that are published to MCP clients: who may publish them, and who may call them."""

from typing import NamedTuple

from agents.definitions.spec import AgentSpec
from agents.models import PublishedTool, Run
from agents.services.access import Actor
from tools import Tool, registry


class Publication(NamedTuple):
    name: str
    tool: Tool
    spec: AgentSpec  # a run of it calls the tool once, without a model


def publishable_tools(actor: Actor) -> dict[str, Tool]:
    """Publishing hands a tool to other people's models, so it takes the permissions that the tool takes."""
    tools = registry.all_tools(include_disabled=True)
    return {name: tool for name, tool in tools.items() if tool.is_available(actor.user)}


def publications(actor: Actor) -> list[Publication]:
    """Those that the actor may call now. A key that is limited to agents reaches none."""
    rows = list(PublishedTool.objects.filter(active=True).prefetch_related("groups"))
    tools = registry.find(row.tool for row in rows)
    found = [Publication(row.name, tools[row.tool], _spec(row)) for row in rows if row.tool in tools]
    return [
        each
        for each in found
        if actor.reaches(each.spec.name)
        and each.spec.admits(actor.principal)
        and each.tool.is_available(actor.user)
    ]


def _spec(row: PublishedTool) -> AgentSpec:
    # No agent's name has a colon, so the log, budgets and keys cannot take this for one.
    name = f"tool:{row.tool}"[: Run._meta.get_field("agent").max_length]
    groups = [group.name for group in row.groups.all()]
    return AgentSpec(name, label=row.name, direct_tool=row.tool, audience=row.audience, groups=groups)
