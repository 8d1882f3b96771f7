"""A function of a code agent as a tool, so that `context.step` has the same guarantees as a tool call."""

import inspect
from collections.abc import Callable
from typing import Any

from tools import Tool, ToolContext
from tools.contract import EFFECTS


class Checkpoint(Tool):
    visitors = True  # its agent has admitted them

    def __init__(self, key: str, function: Callable[..., Any], **attributes: Any) -> None:
        if attributes["effect"] not in EFFECTS:
            raise ValueError(f"The effect of the step {key!r} must be one of {', '.join(EFFECTS)}.")
        self.name, self.function = key[:200], function
        vars(self).update(attributes)

    def get_definition(self) -> dict[str, Any]:
        return {"type": "function", "function": {"name": "step", "parameters": {"type": "object"}}}

    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        result = self.function(context) if self._wants_context() else self.function()
        return {"status": "success", "result": result}  # so that a result with its own `status` stays data

    def _wants_context(self) -> bool:
        try:
            inspect.signature(self.function).bind()
        except TypeError:
            return True
        except ValueError:  # a built-in without a signature
            return False
        return False
