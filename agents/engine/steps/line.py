"""Runs that wait for a provider. They are parked, and called up one for each place that comes free."""

import contextlib
import random
import time
from collections import Counter
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

from django.db.models import Count, Min, Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from agents.engine.journal.execution import Execution
from agents.engine.journal.lease import LONG_AGO
from agents.engine.steps import traffic
from agents.models import Run

PARK_AFTER_SECONDS = 5
RECHECKS_PER_SECOND = 10  # by the whole line, however long it is
BATCH = 500
NOT_WAITING: dict[str, Any] = {"delay": "", "awaited_provider": None, "awaited_model": ""}

called_up = Signal()  # with `run_id`, for whoever hands runs to workers
_in_place = ContextVar("in_place", default=False)


@contextlib.contextmanager
def waiting_in_place() -> Iterator[None]:
    """For a caller who lends a run its own thread, and wants the answer: a turn is awaited there."""
    token = _in_place.set(True)
    try:
        yield
    finally:
        _in_place.reset(token)


def wait(
    execution: Execution, provider_id: int, model: str, held: traffic.Held, since: float, deadline: float
) -> None:
    """Park the run, or return when it should ask again. It has been asking since `since`."""
    resume_at = held.strain.resume_at if held.strain and held.is_outage else 0
    if _in_place.get() and resume_at < since + PARK_AFTER_SECONDS:
        execution.lease.sleep(random.uniform(0.05, 0.25))
        return
    # It also comes back by itself, since there may be no worker to call it up.
    seconds = (PARK_AFTER_SECONDS + _line(provider_id).count() / RECHECKS_PER_SECOND) * random.uniform(1, 1.5)
    if held.is_outage:
        seconds = min(seconds, deadline - time.time())
    execution.park(
        "queued",
        until=timezone.now() + timedelta(seconds=seconds),
        delay=Run.Delay.PROVIDER_UNAVAILABLE if held.is_outage else Run.Delay.PROVIDER_BUSY,
        awaited_provider=provider_id,
        awaited_model=model,
    )


def _line(provider_id: int) -> QuerySet[Run]:
    return Run.objects.filter(status__in=("queued", "running"), awaited_provider=provider_id)


def call_up_everywhere() -> None:
    """For room that no call's end announced: a pause is over, a limit has grown, a run was stopped."""
    waiting = Run.objects.filter(status="queued", awaited_provider__isnull=False)
    for provider_id in list(waiting.values_list("awaited_provider", flat=True).distinct()):
        call_up(provider_id)


def call_up(provider_id: Any) -> None:
    now, line = timezone.now(), _line(provider_id)
    parked = Q(status="queued", run_after__gt=now)
    if not line.filter(parked).exists():
        return
    chosen: list[Any] = []
    with traffic.locked(provider_id) as (most, strains):
        calls = list(traffic.calls_to(provider_id).values_list("model", "run__user"))
        under_way = Counter(model for model, _ in calls)
        # Those who have nothing under way go first, and conversations before work that nobody watches.
        served = Q(user__in={user for _, user in calls} - {None}) | Q(user=None)
        next_up = line.filter(parked).alias(served=served, unwatched=Q(conversation=None))
        next_up = next_up.select_for_update(skip_locked=True, no_key=True)
        models = line.values_list("awaited_model").annotate(coming=Count("pk", filter=~parked))
        coming = {
            model: count for model, count, _ in models.annotate(first=Min("created_at")).order_by("first")
        }
        for model, count in coming.items():
            strain = strains.get(model, traffic.Strain())
            free = most - len(calls) - sum(coming.values()) - len(chosen)
            if (room := min(strain.room(under_way[model]) - count, free, BATCH)) > 0:
                # A trial call goes to the run that has tried least, or one that always fails could hog them.
                order = ["revision"] if strain.paused_at else ["served", "unwatched", "created_at"]
                runs = next_up.filter(awaited_model=model).order_by(*order)
                chosen += runs.values_list("pk", flat=True)[: int(room)]
        Run.objects.filter(pk__in=chosen).update(run_after=now - LONG_AGO)
    for run_id in chosen:
        called_up.send(Run, run_id=run_id)
