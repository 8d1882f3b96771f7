"""Tools: what a model may ask for. Our code validates, decides and executes."""

from tools.contract import Tool, ToolContext, ToolError

__all__ = ["Tool", "ToolContext", "ToolError"]
