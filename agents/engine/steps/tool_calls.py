"""Runs calls in the order given: neighbouring reads or children side by side, all else one at a time."""

import functools
import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import hooks, signals
from agents.conf import conf
from agents.definitions.contract import Input
from agents.engine.journal import observers
from agents.engine.journal.execution import Execution
from agents.engine.journal.interrupts import Interrupt, LeaseLost, Outage
from agents.engine.steps import children, gate, offer_login
from agents.engine.steps.admission import UNKNOWN_OUTCOME, Plan, admit
from agents.models import Run, Step
from tools import Tool
from tools.contract import NotConnected
from tools.execution import OUTDATED, Outcome, RunningCall, render, start
from tools.plumbing import jsontext
from tools.plumbing.connections import release_connections

logger = logging.getLogger("steward.engine")


def run_calls(
    execution: Execution,
    steps: Sequence[Step],
    allowed: Callable[[], Mapping[str, Tool]],
    since: int | None,
    inputs: Mapping[int, Input] | None = None,
) -> None:
    """Bring every step to its end. Those that the journal has as finished are left as they are.

    `inputs` are for the children that code asks, by position.
    """
    while pending := [step for step in steps if not step.finished]:
        execution.lease.check()
        execution.check_user()
        batch = _next_batch(execution, pending, allowed(), since, inputs or {})
        first, calls = batch[0], [plan for plan in batch if not plan.starts_child]
        if calls and execution.lease.await_turn(to_read=all(map(_only_reads, calls))):
            continue  # rights, and what the tree has read, may have changed meanwhile
        for plan in batch:
            plan.step.input.setdefault("batch", first.step.position)
            if plan.tool and not plan.outcome:
                gate.pass_through(execution, plan, plan.tool)
        if first.outcome or first.starts_child or first.step.behaviour.runs_as_tool:
            _execute(execution, batch)
        else:
            first.step.behaviour.take(execution, first.step)


def _only_reads(plan: Plan) -> bool:
    return plan.step.status != "waiting" and (
        bool(plan.outcome) or (plan.step.effect == "read" and not plan.need)
    )


def _next_batch(
    execution: Execution,
    pending: Sequence[Step],
    tools: Mapping[str, Tool],
    since: int | None,
    inputs: Mapping[int, Input],
) -> list[Plan]:
    batch: list[Plan] = []
    for step in pending[: conf.MAX_CALLS_PER_TURN]:
        input = inputs.get(step.position)
        plan = Plan(step, input=input) if input else admit(execution, step, tools, since)
        if plan.starts_child:
            fits = children.can_run_together(execution)
        else:
            fits = plan.runs_alongside and step.status != "waiting"
        # Code says itself what belongs together. A model's read may be meant to see what a delegate did.
        if not fits or (batch and since is not None and plan.starts_child != batch[0].starts_child):
            return batch or [plan]
        batch.append(plan)
    return batch


def _execute(execution: Execution, batch: Sequence[Plan]) -> None:
    lease, changes = execution.lease, {}
    approved = {plan.step.position: plan.approved for plan in batch}
    asked = [plan for plan in batch if plan.starts_child]
    due = [(plan.step, plan.tool) for plan in batch if plan.tool and not (plan.outcome or plan.starts_child)]
    for plan in batch:
        if not plan.step.child_id:
            plan.step.status, plan.step.started_at = "running", timezone.now()
        if plan.outcome:
            _close(plan.step, plan.outcome)
    stores = [children.prepare(execution, plan.step, plan.input) for plan in asked]
    if any(plan.step.child and plan.step.child.input.get("attachments") for plan in asked):
        changes = execution.distrust("an attached file")
    for _step, tool in due:
        if tool.untrusted:
            changes = execution.distrust(_("the tool “%s”") % tool.label)
    lease.acting = any(tool.effect == "external" for _step, tool in due)
    try:
        # On record before it starts: an external call that is found running is never started again.
        _save(execution, [plan.step for plan in batch], before=lambda: [each() for each in stores], **changes)
        if due:
            release_connections()
        with lease.writing() if any(tool.effect == "write" for _step, tool in due) else nullcontext():
            calls = {step: _start(execution, step, tool, approved[step.position]) for step, tool in due}
            collect = functools.partial(_collect, execution, calls)
            if begun := [plan.step for plan in asked if not plan.step.finished]:
                children.run(execution, begun, collect if calls else None)
            else:
                collect()
    finally:
        lease.acting = False


def _start(execution: Execution, step: Step, tool: Tool, approved: Any) -> RunningCall:
    with observers.around(execution.run, step):  # the call takes the context along to its thread
        return start(
            tool,
            step.input["arguments"],
            execution.tool_context(step, approved),
            on_commit=functools.partial(_record, execution, step) if tool.effect == "write" else None,
            on_done=execution.lease.wake.set,
        )


def _collect(execution: Execution, calls: dict[Step, RunningCall]) -> None:
    lease = execution.lease
    try:
        while True:
            lease.wake.clear()
            for step, call in list(calls.items()):
                if outcome := call.wait(0):
                    del calls[step]
                    if outcome.lost_connection and step.effect != "external":
                        raise Outage
                    if outcome.code == OUTDATED:
                        gate.outdate(execution, step)
                    elif not (step.effect == "write" and outcome.ok):  # a write has stored its own step
                        _record(execution, step, outcome)
            if not calls:
                return
            if not lease.acting:  # giving up on an external call would leave its outcome unknown
                lease.check()
            release_connections()
            since = time.monotonic()
            lease.wake.wait(min(1, *(call.remaining() for call in calls.values())))
            if all(call.is_queued for call in calls.values()):
                lease.excuse(time.monotonic() - since)
    except Interrupt:
        for call in calls.values():
            call.abandon()
        raise


def _record(execution: Execution, step: Step, outcome: Outcome) -> None:
    _close(step, outcome)
    try:
        _save(execution, [step])
    except LeaseLost:
        # A cancelled run keeps its token, so its worker can still tell how an external call went.
        if step.effect == "external":
            with transaction.atomic():
                if Run.objects.filter(pk=execution.lease.run.pk, lease=execution.lease.token).exists():
                    fields = (
                        "status",
                        "output",
                        "error_code",
                        "error_message",
                        "error_detail",
                        "duration_ms",
                    )
                    unsettled = Step.objects.filter(pk=step.pk, status="unknown", settlement="")
                    unsettled.update(**{name: getattr(step, name) for name in fields})
        raise


def _close(step: Step, outcome: Outcome) -> None:
    payload = outcome.payload
    if outcome.unknown and payload is not UNKNOWN_OUTCOME:
        payload = {"status": "error", "message": f"{payload.get('message', '')} {UNKNOWN_OUTCOME['message']}"}
    # Code gets its result whole; a model gets at most what `render` allows.
    step.output = jsontext.loads(jsontext.dumps(payload) if step.exchange is None else render(payload))
    if outcome.ok:
        step.close("succeeded", outcome.code)
        return
    if outcome.missing_account:
        sign_in, label = outcome.missing_account
        text = _("Connect your %(service)s account, and then ask again.") % {"service": label}
        step.input["notice"] = {"code": outcome.code, "message": text, "sign_in": sign_in}
    status, message = "unknown" if outcome.unknown else "failed", str(step.output.get("message", ""))
    step.close(status, outcome.code or "tool_error", message, jsontext.clean_text(outcome.traceback))
    if outcome.traceback:
        logger.error("Run %s: %s raised an exception.\n%s", step.run_id, step.key, outcome.traceback)


def _save(execution: Execution, steps: Sequence[Step], **changes: Any) -> None:
    def announce() -> None:
        for step in steps:
            if step.finished and step.kind == "tool":
                hooks.announce(signals.tool_called, Step, run=execution.run, step=step)

    with execution.lease.writing():
        told = execution.lease.run.notices or []
        if new := [notice for notice in map(_notice, steps) if notice and notice not in told]:
            changes["notices"] = told + list({notice["message"]: notice for notice in new}.values())
        execution.save(*steps, after=announce, **changes)


def _notice(step: Step) -> dict[str, str] | None:
    if step.error_code == offer_login.LOGIN_REQUIRED:
        return offer_login.notice()
    is_due = (step.status, step.error_code) in (("succeeded", ""), ("failed", NotConnected.code))
    return step.input.get("notice") if is_due else None
