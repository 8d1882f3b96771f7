"""The approval gate. Every call passes it, whoever asked for it and from wherever."""

from datetime import timedelta

from django.utils import timezone

from agents import hooks, signals
from agents.conf import conf
from agents.engine.journal.execution import Execution
from agents.engine.steps.need import Need
from agents.models import Approval, Step
from tools import Tool, ToolContext, ToolError
from tools import execution as tool_execution
from tools.execution import Outcome


def pass_through(
    execution: Execution, step: Step, tool: Tool, need: Need | None, context: ToolContext
) -> Outcome | None:
    """None if the call may run, else what the model is told. Parks the run while nobody has decided."""
    decided = list(step.approvals.all()) if execution.is_stored(step) else []
    for approval in decided:
        if approval.status == "rejected":
            reason = f" The reason given: {approval.reason}" if approval.reason else ""
            return Outcome.error(f"A person rejected this call, so it was not run.{reason}", code="rejected")
        if approval.status != "approved":
            text = "Nobody approved this call in time: the approval expired, and it was not run."
            return Outcome.error(text, code="approval_expired")
    # A gate that was tightened during the wait asks again.
    if need is None or any(approval.approver in ("staff", need.approver) for approval in decided):
        return None
    try:
        changes = tool_execution.preview(tool, step.input["arguments"], context)
    except ToolError as error:
        return Outcome.refusal(error)

    def request() -> None:
        root = execution.chain[0]
        approval = Approval.objects.create(
            run=root.run,
            position=step.position if root is execution else root.child_position,
            step=step,
            tool=step.key,
            label=step.input["label"][:200],
            arguments=step.input["arguments"],
            changes=changes,
            approver=need.approver,
            approver_permission=tool.approver_permission or "",
            why=need.why,
            expires_at=timezone.now() + timedelta(days=conf.APPROVAL_EXPIRY_DAYS),
        )
        hooks.announce(signals.approval_requested, Approval, run=root.run, approval=approval)

    step.status = "waiting"
    return execution.park("waiting", step, after=request)
