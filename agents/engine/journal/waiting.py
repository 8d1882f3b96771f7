"""The end of a wait. `Execution.park` begins one."""

from collections.abc import Callable

from django.db import transaction

from agents import hooks, signals
from agents.engine.journal.lease import requeue
from agents.models import Approval, Run
from agents.models.run import RunId


def resume(root_id: RunId, deliver: Callable[[Run], object]) -> bool:
    """Queue a waiting run, in one transaction with `deliver`, which stores the value that it waited for.

    Nothing happens if the run is not waiting, or if `deliver` returns false because someone else was quicker.
    """
    with transaction.atomic():
        waiting = Run.objects.filter(pk=root_id, status="waiting")
        run = waiting.select_for_update().first()  # the run first, as in every other transaction
        return bool(run and deliver(run) and requeue(waiting, run.pk, revision=run.revision + 1))


def resolve_approval(approval: Approval, **decision: object) -> bool:
    def deliver(run: Run) -> int:
        if decided := Approval.objects.filter(pk=approval.pk, status="pending").update(**decision):
            approval.refresh_from_db()
            hooks.announce(signals.approval_decided, Approval, run=run, approval=approval)
        return decided

    return resume(approval.run_id, deliver)
