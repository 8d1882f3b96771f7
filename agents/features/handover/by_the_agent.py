"""The agent hands over: by its tool, or by failing."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from agents import hooks, signals
from agents.features.handover import taking
from agents.features.handover.models import Handover
from agents.models import Run, Step
from tools import Tool, ToolContext, ToolError
from tools.schema import closed_object, definition

HANDED_OVER = "handed_over"


class HandOver(Tool):
    name, effect, visitors, only_by_name = "hand_over", "write", True, True
    label: Any = _("Pass to a person")
    confirm_after_untrusted = False  # the worst that a planted text can do here is to fetch a person

    def get_definition(self) -> dict[str, Any]:
        description = (
            "Pass this conversation to a member of staff: if the person asks for one, or if you cannot help. "
            "It ends your turn."
        )
        reason = {"type": "string", "maxLength": taking.MAX_REASON_CHARS, "description": "For staff to read"}
        parameters = closed_object({"reason": reason}, ["reason"])
        return definition(self.name, description, parameters)

    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        """It only checks. The hook below acts, once the step is stored in the same transaction."""
        run = Run.objects.filter(pk=context.run_id).first() if context.run_id else None
        root = run and (run.root or run)
        if not (
            root
            and root.conversation_id
            and root.standing == Run.Standing.FLOOR
            and (root.user_id or root.visitor_id)
        ):
            raise ToolError("Staff cannot take over here. Say how else the person can reach them.")
        if taking.is_old_reason(root.conversation_id, args["reason"]):
            raise ToolError("Staff have just given the conversation back after this reason. Answer yourself.")
        return "Staff have the conversation now."

    def notice_for_asker(self, args: dict[str, Any]) -> dict[str, str]:
        return {"code": HANDED_OVER, "message": str(_("You are being passed to a person."))}


def _has_asked(run: Run, step: Step) -> bool:
    """By its notice, since a site may have a tool of its own by this name."""
    return (step.status, step.error_code, step.input.get("notice", {}).get("code")) == (
        "succeeded",
        "",
        HANDED_OVER,
    )


@hooks.during(signals.tool_called, when=_has_asked, order=100)
def on_its_call(run: Run, step: Step) -> None:
    reason = step.input["arguments"]["reason"]
    taking.hand_over((run.root or run).conversation_id, Handover.Cause.AGENT, reason, ending="succeeded")


def _has_failed(run: Run) -> bool:
    is_asked = run.conversation_id and (run.user_id or run.visitor_id) and not run.dry_run
    return bool(run.status == "failed" and is_asked and run.spec.get("hand_over_on_failure"))


@hooks.during(signals.run_finished, when=_has_failed)
def on_its_failure(run: Run) -> None:
    if not taking.is_old_reason(run.conversation_id, run.error_message):
        taking.hand_over(run.conversation_id, Handover.Cause.FAILURE, run.error_message)
