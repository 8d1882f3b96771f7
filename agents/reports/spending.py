"""Cost reports, from the daily totals of model calls."""

from decimal import Decimal
from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import QuerySet, Sum
from django.utils.translation import gettext as _

from agents.errors import Invalid
from agents.models import Spending
from agents.models.money import SMALLEST

DIMENSIONS = ("day", "agent", "user", "model", "preset", "module", "action")
COUNTS = (
    *("calls", "failed_calls", "unpriced_calls", "estimated_calls"),
    *("input_tokens", "output_tokens", "cached_tokens", "duration_ms"),
)


def totals(rows: QuerySet[Spending], by: list[str]) -> list[dict[str, Any]]:
    """One dict for each combination of the dimensions `by`, in their order; with none, one for all rows.

    Each has those dimensions (`user` is the name to log in with) and the `COUNTS`. `cost` is None if any
    call had no known price, and `known_cost` is what the others cost.
    """
    if not set(by) <= set(DIMENSIONS):
        raise Invalid("invalid_request", _("Spending can be grouped by: %s.") % ", ".join(DIMENSIONS))
    username = f"user__{get_user_model().USERNAME_FIELD}"
    columns = {name: username if name == "user" else name for name in by}
    sums = {f"all_{name}": Sum(name) for name in (*COUNTS, "cost")}
    found: Any = (
        rows.values(*columns.values()).annotate(**sums).order_by(*columns.values())
        if by
        else [rows.aggregate(**sums)]
    )
    return [{name: row[column] for name, column in columns.items()} | _amounts(row) for row in found]


def _amounts(row: dict[str, Any]) -> dict[str, Any]:
    counts = {name: int(row[f"all_{name}"] or 0) for name in COUNTS}
    known = Decimal(row["all_cost"] or 0).quantize(SMALLEST)  # SQLite adds decimals as floats
    return counts | {"cost": None if counts["unpriced_calls"] else known, "known_cost": known}
