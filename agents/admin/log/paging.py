"""Pages of lists that may have millions of rows, so nothing is counted."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.dateparse import parse_datetime

PAGE_SIZE = 50


class Page(NamedTuple):
    rows: Sequence[Any]
    following: str  # the query string of the next page, if there is one
    first: str  # of the first page, if this is another
    searched_to: datetime | None = None  # where a search paused


def page_of(
    request: HttpRequest, rows: QuerySet[Any], column: str, search: Q | None = None, reach: int = 0
) -> Page:
    """Newest first, by cursor. No index serves a `search`, so it reads `reach` rows for a page at most."""
    rows = _after_cursor(rows, column, request.GET.get("after", "")).order_by(f"-{column}", "-pk")
    pause = None
    if search:
        # Without the tie-breaker the index alone answers this.
        pause = next(
            iter(rows.order_by(f"-{column}").values_list(column, flat=True)[reach : reach + 1]), None
        )
        rows = rows.filter(search, **({f"{column}__gte": pause} if pause else {}))
    found = list(rows[: PAGE_SIZE + 1])
    query = request.GET.copy()
    first = f"?{query.urlencode()}" if query.pop("after", None) else ""
    if len(found) > PAGE_SIZE:
        last, pause = found[PAGE_SIZE - 1], None
        query["after"] = f"{getattr(last, column).isoformat()}_{last.pk}"
    elif pause:
        query["after"] = pause.isoformat()
    return Page(found[:PAGE_SIZE], f"?{query.urlencode()}" if "after" in query else "", first, pause)


def _after_cursor(rows: QuerySet[Any], column: str, cursor: str) -> QuerySet[Any]:
    text, _separator, pk = cursor.partition("_")
    try:
        moment = parse_datetime(text)
        if moment is None or timezone.is_aware(moment) != settings.USE_TZ or not 1970 <= moment.year < 9999:
            return rows
        if not pk:
            return rows.filter(**{f"{column}__lt": moment})
        return rows.filter(**{f"{column}__lte": moment}).exclude(**{column: moment, "pk__gte": pk})
    except (ValueError, ValidationError):
        return rows  # a mangled link leads to the first page
