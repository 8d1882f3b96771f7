"""How many runs there are, how many fail, and how long they take."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet, Sum

from agents.models.run_totals import RunTotal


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
