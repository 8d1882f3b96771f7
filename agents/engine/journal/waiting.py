"""The end of a wait. `Execution.park` begins one."""

import uuid
from collections.abc import Callable
from typing import Any

from django.db import transaction
from django.utils import timezone

from agents import hooks, signals
from agents.engine.journal.lease import requeue
from agents.engine.live.channels import channel
from agents.engine.live.pieces import CHANGED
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


def ask_anew(approval: Approval, **changed: Any) -> None:
    """Put a new approval in the place of a pending one. The run goes on waiting."""
    with transaction.atomic():
        waiting = Run.objects.filter(pk=approval.run_id, status="waiting")
        run = waiting.select_for_update().first()
        if run and _withdraw(approval):
            new = Approval.objects.get(pk=approval.pk)
            fresh = {"id": uuid.uuid4(), "status": "pending", "outdated": False, "decided_at": None}
            vars(new).update(fresh, created_at=timezone.now(), **changed)
            new.save(force_insert=True)
            waiting.update(revision=run.revision + 1)
            hooks.announce(signals.approval_requested, Approval, run=run, approval=new)
            transaction.on_commit(lambda: channel(run.pk).publish(CHANGED))


def withdraw(approval: Approval) -> bool:
    """Queue the run without a decision, so that the call meets the gate as if for the first time."""
    return resume(approval.run_id, lambda run: _withdraw(approval))


def _withdraw(approval: Approval) -> int:
    pending = Approval.objects.filter(pk=approval.pk, status="pending")
    return pending.update(status="cancelled", outdated=True, decided_at=timezone.now())
