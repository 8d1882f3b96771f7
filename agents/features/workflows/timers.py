"""Waiting for a time. The moment is in the journal, and the run holds nothing until then."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from agents import engine
from agents.features.workflows.conditions import moment
from agents.models import Run, Step
from agents.models.step_kind import StepKind

LONGEST = timedelta(days=366)
PARK_AFTER_SECONDS = 5
BATCH = 500
HOW = _("Give a length such as “30 minutes” or “2 days”, up to a year, or a moment such as 2027-01-31 09:00.")


def end_of(wait: Any) -> datetime | None:
    """None if it is neither a length nor a moment, or is too far off. A bare number counts seconds."""
    now, end = datetime.now(UTC), moment(wait)
    units = "second|minute|hour|day|week"
    if length := re.fullmatch(rf"([0-9]{{1,8}}(?:\.[0-9]+)?) *(?:({units})s?)?", str(wait).strip().lower()):
        end = now + min(timedelta(**{f"{length[2] or 'second'}s": float(length[1])}), 2 * LONGEST)
    return end if end and end <= now + LONGEST else None


class TimerStep(StepKind):
    """Its input holds the moment, as `until`."""

    name, label = "timer", _("Wait for a time")
    running_label = _("Waiting")

    def take(self, execution: engine.Execution, step: Step) -> None:
        until = datetime.fromisoformat(step.input["until"])
        if execution.run.dry_run or execution.chain[0].config.agent.replays:
            step.close("succeeded", "dry_run")
        else:
            execution.save(step)
            if (seconds := (until - datetime.now(UTC)).total_seconds()) > PARK_AFTER_SECONDS:
                due = until if settings.USE_TZ else timezone.make_naive(until)
                why: dict[str, Any] = engine.NOT_WAITING | {"delay": Run.Delay.TIMER}
                execution.park("waiting", until=due, **why)
            execution.lease.sleep(seconds)
            step.close("succeeded")
        execution.save(step)

    def preview(self, step: Step, sensitive: Any) -> str:
        until = moment(step.input.get("until"))
        return _("Until %s") % f"{timezone.localtime(until):%Y-%m-%d %H:%M:%S}" if until else ""


def wake_due() -> None:
    due = Run.objects.filter(status="waiting", delay=Run.Delay.TIMER, run_after__lte=timezone.now())
    for run_id in list(due.values_list("pk", flat=True)[:BATCH]):
        if engine.resume(run_id, lambda run: due.filter(pk=run.pk).update(delay="")):
            engine.dispatch(run_id)
