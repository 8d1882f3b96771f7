"""Tools: what a model may ask for. Our code validates, decides and executes."""

from tools.contract import OutcomeUnknown, Tool, ToolContext, ToolError
from tools.decorator import tool

__all__ = ["OutcomeUnknown", "Tool", "ToolContext", "ToolError", "tool"]
