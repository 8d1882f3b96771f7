"""A tool that a feature gives to an agent because of its settings. It is in no catalogue."""

from typing import Any

from tools import Tool, ToolContext
from tools.contract import Effect


class OwnTool(Tool):
    """Its calls become steps of its `kind`, which carries them out. That of "tool" calls `execute`."""

    effect: Effect = "read"
    visitors = True  # as far as `is_available` lets them
    kind: str
    offered = True  # to the model. Code can call it either way.

    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        raise TypeError(f"{self.name} is carried out by its kind of step.")
