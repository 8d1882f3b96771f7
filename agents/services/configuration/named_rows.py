"""Which names a row gives to the settings that refer to it, and what a rename makes of them."""

from typing import Any

from agents.definitions import registry as agent_registry
from agents.engine import LOADER
from agents.services.configuration.inventory import Inventory
from agents.services.configuration.references import (
    AGENT,
    GROUP,
    KNOWLEDGE,
    PRESET,
    TONE,
    TOOL,
    TOOL_GROUP,
    Target,
)
from tools import registry
from tools.models import HttpSource, McpServer, McpTool, ModelSource, ToolPolicy
from tools.sources.django_models.exposure import OPERATIONS

_TARGETS = {
    "agent": AGENT,
    "group": GROUP,
    "knowledgebase": KNOWLEDGE,
    "preset": PRESET,
    "tone": TONE,
    "toolgroup": TOOL_GROUP,
}


def target_of(row: Any) -> Target:
    return _TARGETS.get(row._meta.concrete_model._meta.model_name, TOOL)


def names_of(row: Any) -> list[str]:
    """Those of tools that their source has switched off count too."""
    match row:
        case ModelSource():
            return [f"{verb}_{row.name}" for verb in OPERATIONS if verb in row.operations]
        case McpServer():
            return [McpTool(server=row, name=tool.name).tool_name for tool in row.tools.all()]
        case McpTool():
            return [row.tool_name]
    return [getattr(row, getattr(row, "name_field", "name"))]


def moves(stored: Any, row: Any) -> dict[str, str]:
    """The new name for each old one. A tool that is absent for now may come back, and then needs its rule."""
    match row:
        case ModelSource():
            return {f"{verb}_{stored.name}": f"{verb}_{row.name}" for verb in OPERATIONS}
        case McpServer():
            prefix = f"{stored.name}__"
            ruled = ToolPolicy.objects.filter(tool__startswith=prefix).values_list("tool", flat=True)
            absent = {old: McpTool(server=row, name=old.removeprefix(prefix)).tool_name for old in ruled}
            return absent | dict(zip(names_of(stored), names_of(row), strict=True))
    return dict(zip(names_of(stored), names_of(row), strict=True))


def names_of_others(stored: Any, inventory: Inventory) -> set[str]:
    """The names that other things of its kind have. Code may have the row's own, and then hides it."""
    target = target_of(stored)
    names = target.names(inventory).keys() - set(names_of(stored))
    if target is AGENT:
        names.update(agent_registry.names())
    if target is TOOL:
        names.update(registry.code_tools(), [LOADER], (f"ask_{name}" for name in inventory.agents))
        held = (tool for spec in inventory.specs if spec.in_code for tool in inventory.tools_of(spec))
        names.update(tool.name for tool in held if tool.source == "code")
        # The registry leaves out a source whose settings no longer fit its model.
        sources = [*ModelSource.objects.all(), *HttpSource.objects.all()]
        names.update(name for source in sources if source != stored for name in names_of(source))
    return names
