"""The daily totals. The key of a row is a hash of what it counts."""

import hashlib
import math
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from django.db.models import Model
from django.utils import timezone

from agents.models import Run, RunTotal
from tools.plumbing import sql

BANDS_PER_DOUBLING = 3


def today() -> date:
    """In the site's time zone, whichever one the current request has activated."""
    now = timezone.now()
    return timezone.localdate(now, timezone.get_default_timezone()) if timezone.is_aware(now) else now.date()


def key_of(identity: Iterable[Any]) -> str:
    return hashlib.sha256(repr([str(value) for value in identity]).encode()).hexdigest()[:32]


def add(model: type[Model], identity: Mapping[str, Any], amounts: Mapping[str, Any]) -> None:
    """One query, but for a row's first time. Safe when several workers add to it at once."""
    pk = key_of(identity.values())
    additions = {name: amount for name, amount in amounts.items() if amount}
    if not sql.update(model, {"pk": pk}, additions, adding=True):
        sql.insert(model(pk=pk, **identity), ignore_conflicts=True)
        sql.update(model, {"pk": pk}, additions, adding=True)


def count_run(run: Run) -> None:
    if run.purpose == Run.Purpose.INTERNAL:  # a title carries its agent's name, but nobody asked that agent
        return
    duration = working_ms(run)
    band = round(BANDS_PER_DOUBLING * math.log2(duration + 1))
    amounts = {"runs": 1, "failed_runs": int(run.status == "failed"), "duration_ms": duration}
    add(RunTotal, {"day": today(), "agent": run.agent, "band": band}, amounts)


def working_ms(run: Run) -> int:
    """How long a finished run had a worker. Only a root knows that; a child's time includes its waits."""
    if run.root_id and run.started_at and run.finished_at:
        return max(0, round((run.finished_at - run.started_at).total_seconds() * 1000))
    return round(run.active_seconds * 1000)
