"""Whether a call needs approval, whose, and why."""

from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from agents.engine.journal.execution import Execution
from agents.models import Step
from tools import Tool, contract


class Need(NamedTuple):
    approver: contract.Approval
    why: str


def need_for(execution: Execution, step: Step, tool: Tool, args: dict[str, Any]) -> Need | None:
    level = contract.strictest("none", tool.approval_for(args))  # refuses a level that does not exist
    why = {"user": _("This action needs confirmation."), "staff": _("This action needs approval by staff.")}
    reasons = [why[level]] if level != "none" else []
    source = execution.lease.run.untrusted
    # One guarded agent in the chain is enough, or injected text could simply delegate to an unguarded one.
    guarded = any(link.config.agent.guard_untrusted for link in execution.chain)
    if source and guarded and tool.effect != "read" and step.behaviour.is_guarded:
        level = contract.strictest(level, "user")
        reasons.append(
            _("This conversation holds untrusted text, from %s, which may have steered the agent.") % source
        )
    if level == "none":
        return None
    return Need(level if execution.principal.is_person else "staff", " ".join(reasons))
