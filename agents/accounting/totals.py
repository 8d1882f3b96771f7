"""The daily totals. The key of a row is a hash of what it counts."""

import hashlib
import math
from collections.abc import Iterable, Mapping
from datetime import date, datetime, time
from typing import Any

from django.conf import settings
from django.db.models import Model
from django.utils import timezone

from agents.models import Run, RunTotal
from tools.plumbing import sql

BANDS_PER_DOUBLING = 3


def today() -> date:
    return day_of(timezone.now())


def day_of(now: datetime) -> date:
    """In the site's time zone, whichever one the current request has activated."""
    return timezone.localdate(now, timezone.get_default_timezone()) if timezone.is_aware(now) else now.date()


def start_of(day: date) -> datetime:
    return datetime.combine(day, time(), timezone.get_default_timezone() if settings.USE_TZ else None)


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
    amounts: dict[str, Any] = {"runs": 1, "failed_runs": int(run.status == "failed"), "duration_ms": duration}
    if run.conversation_id:
        amounts |= {"conversations": int("opens" in run.input), "conversation_cost": run.cost}
    add(RunTotal, {"day": today(), "agent": run.agent, "band": band}, amounts)


def count_rating(run: Run, before: str) -> None:
    if run.feedback != before:
        amounts = {f"rated_{each}": (run.feedback == each) - (before == each) for each in ("up", "down")}
        add(RunTotal, {"day": day_of(run.created_at), "agent": run.agent, "band": 0}, amounts)


def working_ms(run: Run) -> int:
    """How long a finished run had a worker. Only a root knows that; a child's time includes its waits."""
    if run.root_id and run.started_at and run.finished_at:
        return max(0, round((run.finished_at - run.started_at).total_seconds() * 1000))
    return round(run.active_seconds * 1000)
