"""Call one tool alone, the way a run would."""

import uuid
from typing import Any

from tools import execution, registry
from tools.contract import Tool, ToolContext, ToolError, may_call, require_effect
from tools.execution import Outcome
from tools.validation import validate_arguments


def call_tool(
    tool_or_name: Tool | type[Tool] | str, args: str | dict[str, Any] | None = None, *, user: Any = None
) -> dict[str, Any]:
    """Return what the model would receive. Permission, validation, check and effect apply; approval does not.

    A name is looked up in the registry, so it needs database access. An unknown one raises `LookupError`.
    """
    tool = _resolve(tool_or_name)
    require_effect(getattr(tool, "effect", None), tool.name)
    try:
        if not may_call(tool, user):
            raise ToolError(f"The user does not have permission to use {tool.name}.")
        valid = validate_arguments(tool, args)
    except ToolError as error:
        return Outcome.error(str(error)).payload
    context = ToolContext(user=user, idempotency_key=uuid.uuid4().hex)
    return (execution.check(tool, valid, context) or execution.start(tool, valid, context).wait()).payload


def _resolve(tool: Tool | type[Tool] | str) -> Tool:
    if not isinstance(tool, str):
        return tool() if isinstance(tool, type) else tool
    if found := registry.find([tool]):
        return found[tool]
    raise LookupError(f"No enabled tool is named {tool!r}. There are: {', '.join(registry.all_tools())}.")
