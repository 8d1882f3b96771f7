"""The dashboard's figures about conversations."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from django.db.models import Sum
from django.utils.translation import gettext as _

from agents.feature import features
from agents.models import RunTotal
from agents.reports.figures import dollars, number, percent


def tiles(since: date, agent: str, *, has_unpriced: bool) -> Iterator[tuple[Any, str, str]]:
    rows = RunTotal.objects.filter(day__gte=since, **{"agent": agent} if agent else {})
    columns = ("conversations", "conversation_cost", "rated_up", "rated_down")
    begun, cost, up, down = rows.aggregate(*(Sum(name) for name in columns)).values()
    if begun:
        each = _("unknown") if has_unpriced else dollars(cost / begun)
        yield _("Conversations"), number(begun), _("Cost of each: %s") % each
    for feature in features():
        yield from feature.tiles(since, agent)
    if up or down:
        yield _("Rated good"), percent(up, up + down), _("Ratings: %s") % number(up + down)
