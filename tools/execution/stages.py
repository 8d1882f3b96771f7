"""The stages of a call, each under its own guard: the tool's check, its preview, and the tool itself."""

from collections.abc import Callable
from typing import Any

from django.utils import timezone

from tools.contract import Tool, ToolContext, ToolError, require_effect
from tools.execution.call import RunningCall, timeout_of
from tools.execution.outcome import Outcome
from tools.plumbing import jsontext

OUTDATED = "outdated"  # the code of a write that did not run, because it would no longer do what was approved


def check(tool: Tool, args: dict[str, Any], context: ToolContext) -> Outcome | None:
    """The tool's refusal of this call, if it has one."""
    if not _has_own(tool, "check_call"):
        return None

    def run() -> None:
        if tool.check_call(args, context) is False:  # a programmer who writes this means to refuse
            raise ToolError

    outcome = RunningCall(tool.name, "read", timeout_of(tool), run).begin().wait()
    return None if outcome.ok else outcome


def has_preview(tool: Tool) -> bool:
    return _has_own(tool, "preview")


def start_preview(tool: Tool, args: dict[str, Any], context: ToolContext) -> RunningCall:
    """Its result is what the call would change, found out as a `read`."""
    return RunningCall(tool.name, "read", timeout_of(tool), lambda: _preview(tool, args, context)).begin()


def start(
    tool: Tool,
    args: dict[str, Any],
    context: ToolContext,
    *,
    on_commit: Callable[[Outcome], None] | None = None,
    on_done: Callable[[], None] | None = None,
) -> RunningCall:
    """Begin a call whose permission and arguments the caller has checked.

    An approved `write` first takes its preview again, in its own transaction. `on_commit` runs last inside
    the transaction of a `write` that succeeded. `on_done` runs when the tool's thread is through, which for a
    tool that hangs is never.
    """
    effect = require_effect(getattr(tool, "effect", None), tool.name)

    def run() -> object:
        is_approved_write = effect == "write" and context.approved is not None
        if is_approved_write and _preview(tool, args, context) != context.approved:
            return Outcome.error("What the call would do has changed since it was approved.", OUTDATED)
        return tool.execute(args, context)

    return RunningCall(tool.name, effect, timeout_of(tool), run, on_commit, on_done).begin()


def _preview(tool: Tool, args: dict[str, Any], context: ToolContext) -> Any:
    """As an approval stores it. It is compared across processes, so no request's time zone may colour it."""
    with timezone.override(None):
        return jsontext.loads(jsontext.dumps(jsontext.plain(list(tool.preview(args, context)))))


def _has_own(tool: Tool, method: str) -> bool:
    return getattr(getattr(tool, method), "__func__", None) is not getattr(Tool, method)
