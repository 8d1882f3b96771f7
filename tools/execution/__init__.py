"""Execute one tool call within the bounds of its effect and its timeout."""

from tools.execution.call import RunningCall, timeout_of
from tools.execution.outcome import Outcome, render
from tools.execution.stages import OUTDATED, check, has_preview, start, start_preview

__all__ = [
    "OUTDATED",
    "Outcome",
    "RunningCall",
    "check",
    "has_preview",
    "render",
    "start",
    "start_preview",
    "timeout_of",
]
