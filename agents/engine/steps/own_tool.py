"""A tool that a feature gives to an agent because of its settings. It is in no catalogue."""

from typing import Any

from tools import Tool, ToolContext


class OwnTool(Tool):
    """Its calls become steps of a kind of their own, which carries them out."""

    effect = "read"
    kind: str
    offered = True  # to the model. Code can call it either way.

    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        raise TypeError(f"{self.name} is carried out by its kind of step.")
