"""Durations, money and arguments as people read them."""

import json
from decimal import Decimal
from typing import Any

from django.utils.formats import number_format
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from tools.plumbing import jsontext

_HARMLESS = "\n\t\u00a0\u202f"  # many languages write amounts with these no-break spaces


def number(value: float | Decimal, places: int = 0) -> str:
    return number_format(round(value, places or None), places, force_grouping=True)


def percent(part: int, whole: int) -> str:
    return f"{number(100 * part / whole, 1)}%" if whole else "–"


def duration(ms: float | None) -> str:
    if ms is None:
        return "–"
    if ms < 1000:
        return _("%s ms") % number(ms)
    if ms < 120_000:
        return _("%s s") % number(ms / 1000, 1)
    return _("%s min") % number(ms / 60_000) if ms < 7_200_000 else _("%s h") % number(ms / 3_600_000)


def dollars(amount: Decimal | float | None) -> str:
    """Cents, or as many places as give a small amount two digits: it must not look free."""
    if amount is None:
        return _("unknown")
    exact = Decimal(str(amount)).normalize()
    places = min(1 - exact.adjusted(), -int(exact.as_tuple().exponent))
    return f"${number(exact, max(2, places))}"


def exact(value: Any) -> str:
    """An argument that someone approves. Characters that hide or reorder text are spelt out."""
    if value is None or isinstance(value, bool):
        return _("(nothing)") if value is None else _("Yes") if value else _("No")
    text = value if isinstance(value, str) and value.strip() else jsontext.dumps(value, indent=2)
    return "".join(c if c.isprintable() or c in _HARMLESS else json.dumps(c)[1:-1] for c in text)


def in_words(name: Any) -> str:
    """The name of an argument or a field, as `order_number` is "Order number"."""
    # With a context, so that another app's translation of a word such as "Order" is not picked up.
    return exact(pgettext("argument", capfirst(str(name).replace("_", " ")))) if name else ""


def superseded(approval: dict[str, Any]) -> list[dict[str, Any]]:
    """The lines of the earlier card that no longer hold."""
    return [change for change in approval["earlier_changes"] or () if change not in approval["changes"]]


def outcome_in_words(outcome: str | None) -> str:
    return {
        "running": _("Being carried out"),
        "succeeded": _("Done"),
        "failed": _("Not done: it failed"),
        "unknown": _("Nobody knows yet whether it was done"),
        "cancelled": _("Not done: the run was stopped"),
        "changed": _("Not done: the details changed"),
    }.get(outcome or "", "")
