"""Decides about one call before anything runs: the allow-list, the user's rights, the arguments."""

import logging
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agents.conf import conf
from agents.definitions.contract import Input
from agents.engine.journal import floor
from agents.engine.journal.execution import Execution
from agents.engine.steps import offer_login, replay
from agents.engine.steps.need import Need, need_for
from agents.engine.steps.toolbox import Loader
from agents.models import Step
from tools import Tool, ToolError
from tools.contract import may_call
from tools.execution import Outcome
from tools.plumbing.connections import is_outage
from tools.validation import validate_arguments

logger = logging.getLogger("steward.engine")

REPEATED = "repeated_call"
UNKNOWN_OUTCOME = {
    "status": "error",
    "message": "The outcome of this call is unknown: it may or may not have taken effect. Do not repeat it; "
    "say that staff will check.",
}


@dataclass
class Plan:
    step: Step
    tool: Tool | None = None
    need: Need | None = None
    outcome: Outcome | None = None  # known without running anything
    approved: Any = None  # the preview that a person approved
    input: Input | None = None  # for a child that code asks

    @property
    def starts_child(self) -> bool:
        return self.step.behaviour.has_child and not self.outcome

    @property
    def runs_alongside(self) -> bool:
        return bool(self.outcome) or (
            self.step.effect == "read" and not self.need and self.step.behaviour.runs_as_tool
        )


def admit(execution: Execution, step: Step, tools: Mapping[str, Tool], since: int | None) -> Plan:
    """`since` is where the model's exchange began, or None for a call that code makes."""
    tool = tools.get(step.key)
    started = execution.is_stored(step) and step.status == "running"
    if started and not step.behaviour.runs_as_tool:
        return Plan(step)  # it was admitted, and resumes by its own rules
    # A deploy may have changed the effect since the step was stored, and the call runs by the new one.
    effects = {step.effect, tool.effect} if tool else {step.effect}
    if tool:
        step.effect = tool.effect
    try:
        plan = _check(execution, step, tool, tools, since)
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("Run %s: checking the call of %s failed.", step.run_id, step.key)
        failure = {"status": "error", "message": "The call could not be checked, so it was not run."}
        plan = Plan(step, tool, outcome=Outcome(failure, False, "exception", traceback.format_exc()))
    if started and "external" in effects and (plan.outcome or not (tool and tool.idempotent)):
        return Plan(step, tool, outcome=Outcome(UNKNOWN_OUTCOME, False, "outcome_unknown", unknown=True))
    if started and len(effects) == 1:
        plan.need = None  # it passed the gate before the crash
    return plan


def _check(
    execution: Execution, step: Step, tool: Tool | None, tools: Mapping[str, Tool], since: int | None
) -> Plan:
    def refuse(code: str, message: str) -> Plan:
        return Plan(step, tool, outcome=Outcome.error(message, code=code))

    if tool is None:
        names = ", ".join(name for name, other in tools.items() if may_call(other, execution.user))
        return refuse(
            "unknown_tool", f"There is no tool {step.key!r} here. The tools are: {names or 'none'}."
        )
    if not execution.is_stored(step):
        step.input |= {"label": str(tool.label), "sensitive": list(tool.sensitive)}
    if not may_call(tool, execution.user):
        if execution.principal.visitor:
            return refuse(offer_login.LOGIN_REQUIRED, offer_login.TOLD)
        return refuse("forbidden", f"The person asking does not have permission to use {tool.name}.")
    try:
        # From here on the step holds the arguments, so what was approved is what runs.
        args = step.input["arguments"] = validate_arguments(tool, step.input["arguments"])
    except ToolError as error:
        return refuse("invalid_arguments", str(error))
    if since is not None and _goes_in_circles(execution, step, args, since):
        return refuse(
            REPEATED,
            f"This same call was repeated {conf.MAX_REPEATED_CALLS} times with the same result, so it was "
            "not run again. Answer with what you have.",
        )
    is_new_call = step.behaviour.is_guarded and not execution.is_stored(step)
    if is_new_call and floor.is_asked_already(execution.lease.run, step):
        return refuse("already_pending", floor.PENDING["message"])
    if notice := tool.notice_for_asker(args):
        step.input["notice"] = notice
    recording = replay.recording_of(execution)
    if recording and step.behaviour.runs_as_tool and not isinstance(tool, Loader):
        if outcome := replay.recorded_outcome(execution, step, tool, recording):
            return Plan(step, tool, outcome=outcome)
        if tool.effect == "read":  # another call's result would pass for the truth
            return refuse(replay.NOT_RECORDED, "No result is recorded for these arguments.")
    if (execution.run.dry_run or recording) and tool.effect != "read":
        note = "Not executed, because this is a test. Go on as if it had succeeded."
        skipped = {"status": "success", "result": None, "message": note}
        return Plan(step, tool, outcome=Outcome(skipped, True, "dry_run"))
    return Plan(step, tool, need_for(execution, step, tool, args))


def _goes_in_circles(execution: Execution, step: Step, args: dict[str, Any], since: int) -> bool:
    results = []
    for other in execution.steps_before(step.position):
        if (
            other.position < since
            or not other.behaviour.is_call
            or not other.finished
            or other.error_code == REPEATED
        ):
            continue
        if other.key == step.key and other.input["arguments"] == args:
            results.append(other.output)
        elif other.effect != "read" and other.status == "succeeded":
            results.clear()  # something has changed, so asking again is fair
    latest = results[-conf.MAX_REPEATED_CALLS :]
    return len(latest) == conf.MAX_REPEATED_CALLS and all(result == latest[0] for result in latest)
