"""How a run ends: by its worker's hand, or from outside when it is cancelled or given up."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from agents import signals
from agents.accounting import pricing, spending
from agents.definitions.configuration import Configuration
from agents.engine.journal import conversations
from agents.engine.journal.execution import OUTCOME_FIELDS, Execution
from agents.engine.live import channels
from agents.engine.live.pieces import CHANGED, Texts
from agents.engine.steps.admission import UNKNOWN_OUTCOME
from agents.models import Run, Step
from agents.models.run import ACTIVE, RunId
from agents.providers import Usage

logger = logging.getLogger("steward.engine")


@dataclass(frozen=True)
class Ending:
    status: str
    error_code: str = ""
    error_message: str = ""
    error_detail: str = ""
    answer: str = ""
    data: Any = None

    def fields(self) -> dict[str, Any]:
        return vars(self) | {"finished_at": timezone.now()}


def conclude(execution: Execution, ending: Ending) -> None:
    """End a run all of whose steps have finished."""
    run, fields = execution.run, ending.fields()
    is_root = run is execution.lease.run

    def wrap_up() -> None:
        vars(run).update(fields)
        if is_root:
            run.active_seconds = execution.lease.active_seconds
        else:
            run.save(update_fields=fields)
        _wrap_up(run, list(execution.steps.values()))

    execution.lease.write(wrap_up, **(fields if is_root else {}))
    vars(run).update(fields)


def stop(run_id: RunId, ending: Ending, condition: Q | None = None, *, crashed: bool = False) -> bool:
    """End a tree of runs wherever it stands. Its worker, if any, is fenced out from this commit on."""
    channel = channels.channel(run_id)
    texts = channel.texts()
    with transaction.atomic():
        root = Run.objects.select_for_update().filter(condition or Q(), pk=run_id, status__in=ACTIVE).first()
        if root is None:
            return False
        root.all_approvals.filter(status="pending").update(status="cancelled", decided_at=timezone.now())
        cut_short: list[Step] = []
        # The unfinished runs of a tree form a chain, so going up it each one adds to its parent's usage.
        for run in [*root.descendants.filter(status__in=ACTIVE).order_by("-created_at"), root]:
            steps = list(run.steps.order_by("position"))
            fields = ending.fields()
            for step in steps:
                if step.kind == "llm" and not step.finished:
                    fields["answer"] = _cut_model_call(run, step, texts if run is root else Texts(), crashed)
                    cut_short.append(step)
                elif not step.finished:
                    _cut_tool_call(step)
            fields |= run.usage_with(*cut_short) | {"revision": run.revision + 1}
            vars(run).update(fields)
            run.save(update_fields=fields)
            _wrap_up(run, steps)
        transaction.on_commit(lambda: channel.publish(CHANGED))
    return True


def _cut_model_call(run: Run, step: Step, texts: Texts, crashed: bool) -> str:
    text, reasoning = texts[step.position, "text"], texts[step.position, "reasoning"]
    step.output = {"message": {"role": "assistant", "content": text, "reasoning": reasoning}}
    step.close("cancelled")
    preset = Configuration.load(run.config).presets[step.preset]
    if crashed:
        pricing.charge_lost_call(step, preset)
    else:
        pricing.charge(step, preset, Usage())
    step.save(update_fields=OUTCOME_FIELDS)
    spending.book(run, step)
    return text


def _cut_tool_call(step: Step) -> None:
    if step.effect == "external" and step.status == "running":
        step.output = UNKNOWN_OUTCOME
        step.close("unknown", "outcome_unknown", UNKNOWN_OUTCOME["message"])
    else:
        step.output = {"status": "error", "message": "The run was stopped before this call finished."}
        step.close("cancelled")
    step.save(update_fields=OUTCOME_FIELDS)


def _wrap_up(run: Run, steps: Sequence[Step]) -> None:
    conversations.add_outcome(run, steps)
    logger.info("Run %s of %s %s. %s", run.pk, run.agent, run.status, run.error_code)
    signals.announce(signals.run_finished, Run, run=run)
