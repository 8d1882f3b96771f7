"""Keeps the cards of pending approvals true, by asking their tools again when they are shown."""

import time
from collections.abc import Iterable

from django.conf import settings
from django.db.models import QuerySet
from django.utils import translation

from agents import engine
from agents.definitions import registry as code_agents
from agents.models import Approval, Step
from agents.principals import Principal
from tools import Tool, execution, registry
from tools.execution import Outcome, RunningCall

# For all the cards of a page. One whose tool is slower stays as it is, and is still checked before it runs.
PATIENCE_SECONDS = 3
MOST_CARDS = 200


def tools_of(steps: Iterable[Step]) -> dict[int, Tool]:
    """By step, as they are now. A tool that code makes up as it goes is known only to its run."""
    calls = [step for step in steps if step.kind == "tool"]
    known = registry.all_tools(include_disabled=True) if calls else {}
    found = {}
    for step in calls:
        held = getattr(code_agents.get(step.agent), "allowed_tools", None) or ()
        own = (tool for tool in held if isinstance(tool, Tool) and tool.name == step.key)
        if tool := next(own, known.get(step.key)):
            found[step.pk] = tool
    return found


def refresh(approvals: QuerySet[Approval]) -> None:
    """Replace those whose preview, approver or tool has changed, and withdraw those that it now refuses."""
    newest = approvals.filter(status="pending").select_related("run__user", "step").order_by("-created_at")
    pending = list(newest[:MOST_CARDS])
    tools = tools_of(approval.step for approval in pending)
    cards = [(approval, tools[approval.step_id]) for approval in pending if approval.step_id in tools]
    until = time.monotonic() + PATIENCE_SECONDS
    previews = {each: _start_preview(each, tool) for each, tool in cards if execution.has_preview(tool)}
    for approval, tool in cards:
        changed: dict[str, object] = {}
        now = _outcome(previews[approval], until) if approval in previews else None
        if now and now.code == "tool_error":
            if engine.withdraw(approval):
                engine.dispatch(approval.run_id)
            continue
        if now and now.ok and now.payload["result"] != approval.changes:
            # A preview that is never the same twice would otherwise make a new approval at every look.
            again = _outcome(_start_preview(approval, tool), until + PATIENCE_SECONDS)
            if again.payload == now.payload:
                changed = {"changes": now.payload["result"], "earlier_changes": approval.changes}
        if approval.approver == "staff" and (tool.approver_permission or "") != approval.approver_permission:
            changed["approver_permission"] = tool.approver_permission or ""
        if notice := approval.edit_notice(tool.edition):
            changed |= {"edition": tool.edition, "why": notice + approval.why.removeprefix(notice)}
        if changed:
            engine.ask_anew(approval, **changed)


def _start_preview(approval: Approval, tool: Tool) -> RunningCall:
    """With the rights and in the language of the person who asked, as the run will."""
    run, step = approval.run, approval.step
    with translation.override(run.input.get("language") or settings.LANGUAGE_CODE):
        context = engine.tool_context(Principal.behind(run), run, step)
        return execution.start_preview(tool, approval.arguments, context)


def _outcome(call: RunningCall, until: float) -> Outcome:
    return call.wait(max(0, until - time.monotonic())) or call.abandon()
