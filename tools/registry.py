"""Which tools exist: those in code, those from sources, and what administrators decided about them."""

import copy
import inspect
import logging
from collections.abc import Iterable, Iterator
from typing import Any, cast

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured

from tools.contract import Approval, Tool, require_effect, strictest
from tools.discovery import defined_in
from tools.plumbing import sql

logger = logging.getLogger("steward.tools")

_tools: dict[str, Tool] = {}
_fallbacks: dict[str, Tool] = {}


class ToolSource:
    """A mixin for a model whose rows an administrator fills in, and that yield ordinary tools."""

    @classmethod
    def load_tools(cls, active: bool = True) -> Iterator[Tool]:
        """The tools of the active rows, or else the rest. Constant queries, and no network traffic."""
        raise NotImplementedError


def discover() -> None:
    """Register the tools that are defined or imported in any installed app's `ai_tools`."""
    found = defined_in("ai_tools")
    # By type(), because isinstance() would evaluate every lazy object in the module.
    instances = [value for value in found if issubclass(type(value), Tool)]
    for instance in instances:
        register(instance)
    for value in found:
        if _is_ready_made(value) and not any(type(tool) is value for tool in [*instances, *_tools.values()]):
            register(value)


def register(tool: Tool | type[Tool]) -> Tool:
    """Add a tool that is defined outside `ai_tools`."""
    instance = tool() if isinstance(tool, type) else tool
    require_effect(getattr(instance, "effect", None), origin(instance))
    try:
        name = instance.name
    except (KeyError, TypeError) as error:
        raise ImproperlyConfigured(
            f"{origin(instance)}.get_definition() must return "
            '{"type": "function", "function": {"name": ..., "description": ..., "parameters": ...}}.'
        ) from error
    if _tools.setdefault(name, instance) is not instance:
        raise ImproperlyConfigured(
            f"Two tools are named {name!r}: {origin(_tools[name])} and {origin(instance)}. Rename one."
        )
    return instance


def register_fallback(tool: Tool) -> None:
    """For a built-in tool of a later release. A site that has a tool of this name keeps its own."""
    _fallbacks[tool.name] = tool


def unregister(name: str) -> None:
    _tools.pop(name, None)


def origin(tool: Tool) -> str:
    """The dotted path of the function or class that defines a tool."""
    defined = getattr(tool, "__wrapped__", type(tool))
    return f"{defined.__module__}.{defined.__qualname__}"


def code_tools() -> dict[str, Tool]:
    """The tools in code, by name, as they were written: no policies and no queries."""
    return dict(sorted(_tools.items()))


def all_tools(include_disabled: bool = False) -> dict[str, Tool]:
    """The tools in code and from every source, by name, with policies applied."""
    tools = _fallbacks | _source_tools() | _tools
    return with_policies((tools[name] for name in sorted(tools)), include_disabled=include_disabled)


def dormant_tools() -> dict[str, Tool]:
    """Those that their source has switched off. Nobody can call them, but agents may still name them."""
    return _source_tools(active=False)


def find(names: Iterable[str]) -> dict[str, Tool]:
    """Those of the named tools that exist and are enabled, in the order given."""
    names = list(names)
    tools = _tools if all(name in _tools for name in names) else _fallbacks | _source_tools() | _tools
    return with_policies(tools[name] for name in names if name in tools)


def with_policies(tools: Iterable[Tool], *, include_disabled: bool = False) -> dict[str, Tool]:
    """Drop the tools that are switched off, and tighten the approval of the rest. One query."""
    result = {tool.name: tool for tool in tools}
    for name, enabled, floor in sql.values(
        apps.get_model("steward_tools", "ToolPolicy"), ("tool", "enabled", "approval")
    ):
        if name not in result:
            continue
        if not enabled and not include_disabled:
            del result[name]
        elif floor != "none":
            result[name] = _tightened(result[name], cast(Approval, floor))
    return result


def _tightened(tool: Tool, floor: Approval) -> Tool:
    tightened = copy.copy(tool)
    tightened.approval_for = lambda args: strictest(floor, tool.approval_for(args))  # type: ignore[method-assign]
    return tightened


def _source_tools(active: bool = True) -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    for model in apps.get_models():
        if issubclass(model, ToolSource) and not model._meta.proxy:
            try:
                for tool in model.load_tools(active):
                    if tool.name in _tools or tools.setdefault(tool.name, tool) is not tool:
                        logger.warning("%s's tool %s is hidden by another.", model._meta.label, tool.name)
            except Exception:
                logger.exception("The tools of %s could not be loaded.", model._meta.label)
    return tools


def _is_ready_made(value: Any) -> bool:
    """Whether this is a complete tool class that takes no arguments. Any other is a base to build on."""
    if not (issubclass(type(value), type) and issubclass(value, Tool)) or inspect.isabstract(value):
        return False
    try:
        inspect.signature(value).bind()
    except TypeError:
        return False
    return True
