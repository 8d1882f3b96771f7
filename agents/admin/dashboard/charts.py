"""The geometry of a chart over days. It is in percentages, so the SVG stretches and its text does not."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import Any

from django.utils.translation import gettext as _

MAX_SERIES = 6

Series = Mapping[str, Mapping[date, float]]


def leading(
    series: Series, order: Sequence[str], *, add_rest: bool = True
) -> dict[str, Mapping[date, float]]:
    """The series in one `order`, so that a name has the same colour in every chart."""
    shown = order if len(order) <= MAX_SERIES else order[: MAX_SERIES - 1]
    found = {name: series.get(name, {}) for name in shown}
    rest = [values for name, values in series.items() if name not in found]
    if rest and add_rest:
        days = {day for values in rest for day in values}
        found[_("All others")] = {day: sum(values.get(day, 0) for values in rest) for day in days}
    return found


@dataclass
class Chart:
    title: str
    days: Sequence[date]
    series: Series
    text: Callable[[float], str]
    stacked: bool = True  # bars; otherwise lines
    note: str = ""

    @cached_property
    def top(self) -> float:
        """A round number at or above the highest point, whose half is round too."""
        combine: Any = sum if self.stacked else max
        highest = max(
            combine([0, *(values.get(day, 0) for values in self.series.values())]) for day in self.days
        )
        if not highest:
            return 0
        unit = 10.0 ** math.floor(math.log10(highest))
        return next(round(step * unit, 12) for step in (2, 4, 6, 8, 10, 20) if step * unit >= highest)

    @property
    def legend(self) -> list[tuple[int, str]]:
        return [
            (colour, name)
            for colour, (name, values) in enumerate(self.series.items())
            if any(values.values())
        ]

    @property
    def ticks(self) -> list[tuple[str, str]]:
        return [(_percent(1 - share), self.text(self.top * share)) for share in (1, 0.5, 0)]

    @property
    def marks(self) -> list[dict[str, Any]]:
        """A bar's segment, or a line's point, for each value."""
        found, slot, below = [], 1 / len(self.days), dict.fromkeys(self.days, 0.0)
        for colour, (name, values) in enumerate(self.series.items()):
            for column, day in enumerate(self.days):
                if value := values.get(day):
                    height = value / self.top
                    place = {
                        "x": (column + (0.12 if self.stacked else 0.5)) * slot,
                        "y": 1 - below[day] - height,
                    }
                    place |= {"width": 0.76 * slot, "height": height}
                    below[day] += height if self.stacked else 0
                    facts = {"colour": colour, "name": name, "day": day, "text": self.text(value)}
                    found.append(facts | {key: _percent(share) for key, share in place.items()})
        return found

    @property
    def lines(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """A day without a value leaves a gap."""
        return [
            (a, b)
            for a, b in pairwise(self.marks)
            if a["name"] == b["name"] and (b["day"] - a["day"]).days == 1
        ]

    @property
    def table(self) -> list[tuple[date, list[str]]]:
        columns = [self.series[name] for _colour, name in self.legend]
        days = [day for day in reversed(self.days) if any(day in values for values in columns)]
        return [
            (day, [self.text(values[day]) if day in values else "–" for values in columns]) for day in days
        ]


def _percent(share: float) -> str:
    return f"{100 * share:.2f}%"
