"""Execute one tool call within the bounds of its effect and its timeout."""

from tools.execution.call import RunningCall, preview, start, timeout_of
from tools.execution.outcome import Outcome, render

__all__ = ["Outcome", "RunningCall", "preview", "render", "start", "timeout_of"]
