"""The dashboard's figures and charts. They come from the daily totals, never from the log."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import Any

from django.http import HttpRequest
from django.utils.translation import gettext as _

from agents.accounting.totals import today
from agents.admin.dashboard import conversations
from agents.admin.dashboard.charts import Chart, Series, leading
from agents.admin.log.filters import agent_names
from agents.models import Spending, Worker
from agents.models.run_totals import RunTotal
from agents.reports.figures import dollars, duration, number
from agents.reports.runs import Activity, activity
from agents.reports.spending import totals
from tools.plumbing import jsontext

PERIODS = ("7", "30", "90")


def figures(request: HttpRequest) -> dict[str, Any]:
    period = request.GET["days"] if request.GET.get("days") in PERIODS else "30"
    agent = jsontext.clean_text(request.GET.get("agent", ""))
    last = today()
    days = [last - timedelta(back) for back in reversed(range(int(period)))]
    chosen = {"day__range": (days[0], last)} | ({"agent": agent} if agent else {})
    runs, calls = RunTotal.objects.filter(**chosen), Spending.objects.filter(**chosen)
    by_agent, spent = activity(runs, "agent"), {row["agent"]: row for row in totals(calls, ["agent"])}
    agents = sorted({*spent, *(name for (name,) in by_agent)}, key=lambda name: (-by_agent[name,].runs, name))
    models = sorted(totals(calls, ["model"]), key=lambda row: -row["calls"])
    overall = totals(calls, [])[0]
    return {
        "period": period,
        "periods": PERIODS,
        "agent": agent,
        "agent_names": sorted({*agent_names(), agent} - {""}),
        "since": days[0],
        "overall": activity(runs)[()],
        "spent": overall,
        "tiles": list(conversations.tiles(days[0], agent, has_unpriced=overall["cost"] is None)),
        "agents": [(name, by_agent[name,], spent.get(name)) for name in agents],
        "models": [row | {"mean_ms": row["duration_ms"] / max(1, row["calls"])} for row in models],
        "charts": [
            *_run_charts(days, agents, activity(runs, "agent", "day"), activity(runs, "day")),
            *_call_charts(
                days, agents, [row["model"] for row in models], totals(calls, ["day", "agent", "model"])
            ),
        ],
        "workers": Worker.objects.alive().order_by("name"),
    }


def _run_charts(
    days: Sequence[date], agents: Sequence[str], by_agent: dict[Any, Activity], by_day: dict[Any, Activity]
) -> list[Chart]:
    runs = _series((name, day, found.runs) for (name, day), found in by_agent.items())
    failed = _series((name, day, found.failed) for (name, day), found in by_agent.items())
    times = {
        _("Typical (median)"): {day: found.median_ms or 0 for (day,), found in by_day.items()},
        _("Slow (95th percentile)"): {day: found.slow_ms or 0 for (day,), found in by_day.items()},
    }
    return [
        Chart(_("Runs"), days, leading(runs, agents), number),
        Chart(_("Failed runs"), days, leading(failed, agents), number),
        Chart(_("Time for a run"), days, times, duration, stacked=False),
    ]


def _call_charts(
    days: Sequence[date], agents: Sequence[str], models: Sequence[str], rows: Sequence[dict[str, Any]]
) -> list[Chart]:
    def by(dimension: str, amount: str) -> Series:
        return _series((row[dimension], row["day"], float(row[amount])) for row in rows)

    calls = by("model", "calls")
    means = {
        model: {day: time / max(1, calls[model][day]) for day, time in times.items()}
        for model, times in by("model", "duration_ms").items()
    }
    note = _("Calls with no known price are left out.") if any(row["unpriced_calls"] for row in rows) else ""
    return [
        Chart(
            _("Mean time for a model call"),
            days,
            leading(means, models, add_rest=False),
            duration,
            stacked=False,
        ),
        Chart(_("Cost by agent"), days, leading(by("agent", "known_cost"), agents), dollars, note=note),
        Chart(_("Cost by model"), days, leading(by("model", "known_cost"), models), dollars, note=note),
    ]


def _series(points: Iterable[tuple[str, date, float]]) -> Series:
    found: dict[str, dict[date, float]] = defaultdict(lambda: defaultdict(float))
    for name, day, value in points:
        found[name][day] += value
    return {name: dict(values) for name, values in found.items()}
