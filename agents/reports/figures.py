"""Durations and money as people read them."""

from decimal import Decimal

from django.utils.formats import number_format
from django.utils.translation import gettext as _


def number(value: float | Decimal, places: int = 0) -> str:
    return number_format(round(value, places or None), places, force_grouping=True)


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
