"""Whether a call needs approval, whose, and why."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.conf import settings
from django.utils import translation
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
    is_steered = _may_be_steered(execution, step, tool, args)
    if level == "none" and not is_steered:
        return None
    # A trigger runs in someone's name, but that person is not there to confirm anything.
    is_attended = execution.principal.is_person and execution.lease.run.via != "trigger"
    approver = contract.strictest(level, "user") if is_attended else "staff"
    # Staff may not read the customer's language.
    with translation.override(settings.LANGUAGE_CODE if approver == "staff" else translation.get_language()):
        reasons = _reasons(level, tool, execution.lease.run.untrusted if is_steered else "")
        return Need(approver, " ".join(reasons))


def _reasons(level: contract.Approval, tool: Tool, untrusted: str) -> Iterator[str]:
    if level == "user":
        yield _("This action needs confirmation.")
    if level == "staff":
        yield _("This action needs approval by staff.")
    if untrusted:
        if tool.effect == "read":
            yield _("This would send details to an outside service.")
        warning = _(
            "The agent has read text from %s. Text that others wrote can mislead it, so check that this is "
            "what was asked for."
        )
        yield warning % _source_in_words(untrusted)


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
