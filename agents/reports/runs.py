"""How many runs there are, how many fail, and how long they take."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet, Sum
from django.dispatch import Signal, receiver

from agents import signals
from agents.accounting import totals
from agents.accounting.budgets import today
from agents.models import Run
from agents.models.run_totals import RunTotal

BANDS_PER_DOUBLING = 3


@receiver(signals.recording)
def count_run(event: Signal, run: Run | None = None, **_: Any) -> None:
    if event is signals.run_finished and run:
        duration = working_ms(run)
        band = round(BANDS_PER_DOUBLING * math.log2(duration + 1))
        amounts = {"runs": 1, "failed_runs": int(run.status == "failed"), "duration_ms": duration}
        totals.add(RunTotal, {"day": today(), "agent": run.agent, "band": band}, amounts)


def working_ms(run: Run) -> int:
    """How long a finished run had a worker. Only a root knows that; a child's time includes its waits."""
    if run.root_id and run.started_at and run.finished_at:
        return max(0, round((run.finished_at - run.started_at).total_seconds() * 1000))
    return round(run.active_seconds * 1000)


@dataclass
class Activity:
    runs: int = 0
    failed: int = 0
    bands: list[tuple[int, int]] = field(default_factory=list)  # runs and their time, quickest first

    @property
    def median_ms(self) -> float | None:
        return self._percentile(0.5)

    @property
    def slow_ms(self) -> float | None:
        return self._percentile(0.95)

    def _percentile(self, share: float) -> float | None:
        """The mean of the band that it falls in."""
        seen = 0
        for runs, duration in self.bands:
            seen += runs
            if seen >= share * self.runs:
                return duration / runs
        return None


def activity(rows: QuerySet[RunTotal], *by: str) -> dict[tuple[Any, ...], Activity]:
    """By "day", "agent", both or neither. A key that is missing gives an empty `Activity`."""
    found: dict[tuple[Any, ...], Activity] = defaultdict(Activity)
    sums = rows.values_list(*by, "band").annotate(Sum("runs"), Sum("failed_runs"), Sum("duration_ms"))
    for *key, _, runs, failed, duration in sums.order_by("band"):
        group = found[tuple(key)]
        group.runs += int(runs)
        group.failed += int(failed)
        group.bands.append((int(runs), int(duration)))
    return found
