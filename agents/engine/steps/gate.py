"""The approval gate. Every call passes it, whoever asked for it and from wherever."""

from datetime import timedelta
from typing import Any

from django.utils import timezone

from agents import hooks, signals
from agents.conf import conf
from agents.engine.journal.execution import Execution
from agents.engine.steps.admission import Plan
from agents.engine.steps.need import Need
from agents.models import Approval, Step
from tools import Tool
from tools import execution as tool_execution
from tools.execution import Outcome


def pass_through(execution: Execution, plan: Plan, tool: Tool) -> None:
    """Give the plan its `outcome` if the call must not run, or else the preview that was `approved`.

    Parks the run while nobody has decided.
    """
    step, need, stored = plan.step, plan.need, execution.is_stored(plan.step)
    asked = list(step.approvals.order_by("created_at")) if stored else []
    standing = [approval for approval in asked if not approval.outdated]
    given = next((approval for approval in reversed(standing) if _suffices(approval, need, tool)), None)
    plan.approved = given.changes if given else None
    if stored and step.status == "running" and need is None:
        return  # it passed before a crash, and may itself have changed what the tool would find
    call = tool, step.input["arguments"], execution.tool_context(step)
    plan.outcome = next(filter(None, map(_refusal, standing)), None) or tool_execution.check(*call)
    is_edited = given and given.edit_notice(tool.edition)
    # A write takes its preview again inside its transaction.
    if plan.outcome or (given and tool.effect == "write" and not is_edited) or not (given or need):
        return
    preview = (
        tool_execution.start_preview(*call).wait() if tool_execution.has_preview(tool) else Outcome.of([])
    )
    if not preview.ok:
        plan.outcome = preview
    elif given and (is_edited or given.changes != preview.payload["result"]):
        outdate(execution, step)
        pass_through(execution, plan, tool)
    elif need and not given:
        _ask(execution, step, tool, need, preview.payload["result"], asked)


def outdate(execution: Execution, step: Step) -> None:
    """The call would no longer do what was approved, so it goes back before the gate."""
    step.status = "waiting"
    execution.save(step, after=lambda: step.approvals.update(outdated=True))


def _refusal(approval: Approval) -> Outcome | None:
    if approval.status == "rejected":
        reason = f" The reason given: {approval.reason}" if approval.reason else ""
        return Outcome.error(f"A person rejected this call, so it was not run.{reason}", code="rejected")
    if approval.status != "approved":
        text = "Nobody approved this call in time: the approval expired, and it was not run."
        return Outcome.error(text, code="approval_expired")
    return None


def _suffices(approval: Approval, need: Need | None, tool: Tool) -> bool:
    """The gate may have been tightened during the wait."""
    if need is None or need.approver == "user":
        return True
    permission, decider = tool.approver_permission, approval.decided_by
    is_held = permission in ("", None, approval.approver_permission) or (
        decider and decider.has_perm(permission)
    )
    return approval.approver == "staff" and bool(is_held)


def _ask(
    execution: Execution, step: Step, tool: Tool, need: Need, changes: Any, asked: list[Approval]
) -> None:
    def request() -> None:
        root = execution.chain[0]
        approval = Approval.objects.create(
            run=root.run,
            position=step.position if root is execution else execution.chain[1].place,
            step=step,
            tool=step.key,
            label=step.label[:200],
            arguments=step.input["arguments"],
            changes=changes,
            earlier_changes=asked[-1].changes if asked and asked[-1].changes != changes else None,
            approver=need.approver,
            approver_permission=tool.approver_permission or "",
            edition=tool.edition,
            why=(asked[-1].edit_notice(tool.edition) if asked else "") + need.why,
            expires_at=timezone.now() + timedelta(days=conf.APPROVAL_EXPIRY_DAYS),
        )
        hooks.announce(signals.approval_requested, Approval, run=root.run, approval=approval)

    step.status = "waiting"
    execution.park("waiting", step, after=request)
