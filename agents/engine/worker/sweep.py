"""Finds the runs that nobody is looking after. Every worker does this, so no scheduler is needed."""

import logging
from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q, QuerySet, Window
from django.db.models.functions import RowNumber
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.conf import conf
from agents.engine.journal.ending import Ending, stop
from agents.engine.journal.lease import requeue
from agents.engine.journal.waiting import resolve_approval
from agents.models import Approval, Run
from agents.principals import ASKER_COLUMNS, asker_of
from tools.plumbing.connections import is_outage
from tools.plumbing.shares import Asker

logger = logging.getLogger("steward.engine")

GRACE = timedelta(seconds=1)  # for a run's own message to arrive
BATCH = 500

Due = list[tuple[str, Asker]]  # runs by their ids


def recover_abandoned(own_tokens: Collection[object] = ()) -> None:
    expired = Q(status="running", root=None, lease_expires_at__lt=timezone.now())
    for run_id, token, crashes in Run.objects.filter(expired).values_list("pk", "lease", "crashes")[:BATCH]:
        try:
            if token not in own_tokens:
                _recover(Run.objects.filter(expired, pk=run_id, lease=token), run_id, crashes + 1)
        except Exception as error:  # one run must not stand in the way of the rest
            if is_outage(error):
                raise
            logger.exception("Run %s could not be recovered.", run_id)


@transaction.atomic
def _recover(run: QuerySet[Run], run_id: UUID, crashes: int) -> None:
    # A frozen worker may hold the row, and must not hold up the sweep as well.
    if not (details := run.select_for_update(skip_locked=True).values_list("error_detail", flat=True)):
        return
    logger.warning("Run %s lost its worker.", run_id)
    if crashes < conf.MAX_CRASHES:
        requeue(run, run_id, crashes=crashes)
    else:
        run.update(lease=None)
        message = _("The run was given up, because its worker died %d times at the same step.")
        stop(run_id, Ending("failed", "worker_crashed", message % crashes, details[0]), crashed=True)


def expire_approvals() -> None:
    now = timezone.now()
    for approval in Approval.objects.filter(status="pending", expires_at__lte=now)[:BATCH]:
        resolve_approval(approval, status="expired", decided_at=now)


def last_chance() -> int:
    """After so many crashes a run is retried alone."""
    return max(1, conf.MAX_CRASHES - 1)


def due_runs(limit: int) -> Due:
    """Everyone's first, then everyone's second, and so on. Runs that must go alone come after the others."""
    due = Run.objects.filter(status="queued", root=None, run_after__lte=timezone.now() - GRACE)
    oldest_first = [(F("crashes") / last_chance()).asc(), F("run_after").asc()]
    in_turn = due.annotate(turn=Window(RowNumber(), partition_by=("user_id", "via"), order_by=oldest_first))
    rows = in_turn.order_by("turn", "run_after").values_list("pk", *ASKER_COLUMNS)[:limit]
    return [(str(run_id), asker_of(*columns)) for run_id, *columns in rows]
