"""Empties finished trees of runs. The rows stay, with their times, costs and who decided what."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet

from agents import masking
from agents.models import Approval, Attachment, Run, Step

BATCH = 100
UNSETTLED = Q(status="unknown", settlement="")
WITH_PAYLOADS = [Run.Purged.NOTHING, Run.Purged.DUE]
WITH_TEXT = [*WITH_PAYLOADS, Run.Purged.PAYLOADS, Run.Purged.PAYLOADS_HELD]
_NO_TEXT: dict[str, Any] = {"message": "", "answer": "", "data": None, "error_message": "", "notices": None}
_NO_PAYLOAD: dict[str, Any] = {"arguments": {}, "changes": [], "earlier_changes": None}


def keep_decisions(roots: QuerySet[Run]) -> None:
    """What staff decided is the business's record, so emptying these runs leaves it, without secrets."""
    decided = Approval.objects.filter(run__in=roots, approver="staff", status__in=("approved", "rejected"))
    for approval in decided.filter(kept=False).exclude(run__purged=Run.Purged.DUE).select_related("step"):
        hidden = masking.sensitive_in([approval.step]).get(approval.tool, ())
        approval.arguments = masking.mask_arguments(approval.arguments, hidden)
        approval.changes = masking.mask_changes(approval.changes, hidden)
        approval.earlier_changes, approval.kept = None, True
        approval.save(update_fields=["arguments", "changes", "earlier_changes", "kept"])


def remove_decisions(approvals: QuerySet[Approval]) -> int:
    return approvals.filter(kept=True).update(**_NO_PAYLOAD, reason="", kept=False)


def remove_payloads(roots: QuerySet[Run]) -> int:
    """Empty the log of these runs, but keep what the person asked and was told. Returns how many."""
    return _in_batches(roots.filter(purged__in=[*WITH_PAYLOADS, Run.Purged.PAYLOADS_HELD]), text=False)


def remove_text(roots: QuerySet[Run]) -> int:
    """Remove all text and files of these runs. Returns how many."""
    return _in_batches(roots.filter(purged__in=[*WITH_TEXT, Run.Purged.TEXT_HELD]), text=True)


def _in_batches(roots: QuerySet[Run], *, text: bool) -> int:
    """`roots` is asked again for each batch, and each run is taken once."""
    roots, count = roots.filter(root=None, finished_at__isnull=False), 0
    held: list[Any] = []
    while True:
        with transaction.atomic():
            # The lock keeps another worker's lesser purge from overwriting the mark.
            batch = roots.exclude(pk__in=held).select_for_update(of=["self"]).order_by("finished_at", "pk")
            ids = list(batch.values_list("pk", flat=True)[:BATCH])
            if ids:
                held += _empty(ids, text=text)
        count += len(ids)
        if len(ids) < BATCH:
            return count


def _empty(root_ids: Sequence[Any], *, text: bool) -> set[Any]:
    """Returns the roots that still hold the arguments of an unsettled call."""
    ids = [*root_ids, *Run.objects.filter(root__in=root_ids).values_list("pk", flat=True)]
    roots, runs = Run.objects.filter(pk__in=root_ids), Run.objects.filter(pk__in=ids)
    steps, approvals = Step.objects.filter(run__in=ids), Approval.objects.filter(run__in=root_ids, kept=False)
    # Staff cannot find out whether a payment went through without knowing which.
    held = {root or run for run, root in steps.filter(UNSETTLED).values_list("run", "run__root")}
    steps.exclude(UNSETTLED).update(input={}, output={}, prompt=None, error_message="", error_detail="")
    approvals.update(**_NO_PAYLOAD)
    runs.update(input={}, error_detail="")
    if text:
        runs.update(**_NO_TEXT, feedback_comment="")
        steps.exclude(settlement_note="").update(settlement_note="")
        approvals.update(reason="")
        _remove_files(ids)
    else:
        # No person wrote or read these: they are another call's arguments and result.
        runs.filter(Q(root__isnull=False) | ~Q(purpose=Run.Purpose.ANSWER)).update(**_NO_TEXT)
    mark = Run.Purged.TEXT if text else Run.Purged.PAYLOADS
    roots.exclude(pk__in=held).update(purged=mark)
    roots.filter(pk__in=held).update(purged=f"{mark}_held")
    return held


def _remove_files(run_ids: Sequence[Any]) -> None:
    """A file that also went to another run stays for that one."""
    links = Run.attachments.through.objects.filter(run__in=run_ids)
    files = list(links.values_list("attachment", flat=True))
    if files:
        links.delete()
        Attachment.objects.filter(pk__in=files, runs=None).defer("text").delete()
