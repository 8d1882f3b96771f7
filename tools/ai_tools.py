"""The built-in tools, registered through the same hook as any app's."""

from tools.builtin.calculate import Calculate
from tools.builtin.clock import current_time

__all__ = ["Calculate", "current_time"]
