"""How a run ends: by its worker's hand, or from outside when it is cancelled or given up."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from agents import hooks, signals
from agents.accounting import totals
from agents.engine.journal import floor, observers
from agents.engine.journal.execution import OUTCOME_FIELDS, Execution
from agents.engine.live import channels
from agents.engine.live.pieces import CHANGED, Texts
from agents.models import Run, Step
from agents.models.run import ACTIVE, RunId
from agents.models.step import OPEN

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
        _close_tree(root, ending, texts, crashed)
        transaction.on_commit(lambda: channel.publish(CHANGED))
    return True


@transaction.atomic
def close_what_is_left(root_id: RunId) -> bool:
    """Close the steps, children and approvals of a run that has ended without that. Its own ending stands."""
    ended = Run.objects.filter(pk=root_id).exclude(status__in=ACTIVE)
    if root := ended.select_for_update(skip_locked=True).first():
        _close_tree(root, Ending("cancelled"), Texts(), crashed=True)
    return root is not None


def _close_tree(root: Run, ending: Ending, texts: Texts, crashed: bool) -> None:
    root.all_approvals.filter(status="pending").update(status="cancelled", decided_at=timezone.now())
    cut_short: dict[object, list[Step]] = defaultdict(list)  # for each run, with those of its children
    open_below = set(Step.objects.filter(run__root=root, status__in=OPEN).values_list("run", flat=True))
    for run in [*root.descendants.order_by("-created_at"), root]:  # children before their parents
        if run.finished and run is not root and run.pk not in open_below and not cut_short[run.pk]:
            continue
        steps, said = list(run.steps.order_by("position")), ""
        for step in steps:
            if not step.finished:
                said += step.behaviour.cut_short(run, step, texts if run is root else Texts(), crashed)
                step.save(update_fields=OUTCOME_FIELDS)
                cut_short[run.pk].append(step)
                observers.tell_ends([step])
        cut_short[run.parent_id] += cut_short[run.pk]
        ends_now = not run.finished
        fields = ending.fields() | {"answer": ending.answer + said} if ends_now else {}
        fields |= run.usage_with(*cut_short[run.pk]) | {"revision": run.revision + 1}
        vars(run).update(fields)
        run.save(update_fields=fields)
        if ends_now:
            _wrap_up(run, steps)


def _wrap_up(run: Run, steps: Sequence[Step]) -> None:
    has_line = floor.leave(run, steps)
    totals.count_run(run)
    logger.info("Run %s of %s %s. %s", run.pk, run.agent, run.status, run.error_code)
    hooks.announce(signals.run_finished, Run, run=run)
    if has_line:
        floor.advance(run.conversation_id)
