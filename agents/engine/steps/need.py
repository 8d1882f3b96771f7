"""Whether a call needs approval, whose, and why."""

from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from agents.engine.journal.execution import Execution
from agents.engine.steps import own_words
from agents.models import Step
from tools import Tool, contract
from tools.schema import parameters_of


class Need(NamedTuple):
    approver: contract.Approval
    why: str


def need_for(execution: Execution, step: Step, tool: Tool, args: dict[str, Any]) -> Need | None:
    level = contract.strictest("none", tool.approval_for(args))  # refuses a level that does not exist
    why = {"user": _("This action needs confirmation."), "staff": _("This action needs approval by staff.")}
    reasons = [why[level]] if level != "none" else []
    if _may_be_steered(execution, step, tool, args):
        level = contract.strictest(level, "user")
        if tool.effect == "read":
            reasons.append(_("This would send details to an outside service."))
        warning = _(
            "The agent has read text from %s. Text that others wrote can mislead it, so check that this is "
            "what was asked for."
        )
        reasons.append(warning % _source_in_words(execution.lease.run.untrusted))
    if level == "none":
        return None
    # A trigger runs in someone's name, but that person is not there to confirm anything.
    is_attended = execution.principal.is_person and execution.lease.run.via != "trigger"
    return Need(level if is_attended else "staff", " ".join(reasons))


def _source_in_words(source: str) -> str:
    """These are stored in English. A tool's label is stored in the language of its run."""
    return {
        "an attached file": _("an attached file"),
        "a message that was passed on": _("a message that was passed on"),
        "someone else's message": _("someone else's message"),
        "the history that the caller supplied": _("the history that the caller supplied"),
    }.get(source, source)


def _may_be_steered(execution: Execution, step: Step, tool: Tool, args: dict[str, Any]) -> bool:
    """Whether untrusted text could do harm through this call.

    Reads that run side by side are all admitted before any of them marks the run, and are stored together
    with that mark. So those beside the first untrusted one do not ask, and a replay finds them started.
    """
    root = execution.lease.run
    # One guarded agent in the chain is enough, or injected text could simply delegate to an unguarded one.
    guarded = any(link.config.agent.guard_untrusted for link in execution.chain)
    guarded = guarded if tool.confirm_after_untrusted is None else tool.confirm_after_untrusted
    if not (root.untrusted and guarded and step.behaviour.is_guarded):
        return False
    if tool.effect != "read":
        return True
    return tool.outbound and not own_words.stand_in(args, parameters_of(tool), own_words.own_messages(root))
