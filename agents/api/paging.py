"""Lists in pages. A cursor names the last row given, so new rows neither shift nor repeat a page."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from django.core import signing
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _
from pydantic import Field, create_model

from agents.api.base import Reply
from agents.api.parsing import Query
from agents.errors import Invalid
from tools.plumbing import jsontext

T = TypeVar("T")


class PageQuery(Query):
    cursor: str = ""
    """Part of the address in `next`."""
    limit: int = Field(100, ge=1, le=500)
    """The most results to give."""


def page_shape(item: type[Reply]) -> type[Reply]:
    following = Field(description="The address of the next page, or null on the last.")
    fields: dict[str, Any] = {"results": (list[item], ...), "next": (str | None, following)}  # type: ignore[valid-type]
    # The class has no source, and Pydantic would spend half a second of start-up on looking for it.
    options = {"use_attribute_docstrings": False}
    return create_model(f"{item.__name__}Page", __base__=Reply, __cls_kwargs__=options, **fields)


class Pager:
    def __init__(self, request: HttpRequest, query: PageQuery) -> None:
        self.request, self.query = request, query
        self.next: str | None = None

    def rows(self, rows: QuerySet[Any], order: str) -> list[Any]:
        """A page of rows by one field, such as "-created_at". The primary key breaks ties."""
        name, beyond, tie = (order[1:], "lt", "-pk") if order[0] == "-" else (order, "gt", "pk")
        if last := self._last(order):
            same = Q(**{name: last[0], f"pk__{beyond}": last[1]})
            rows = rows.filter(Q(**{f"{name}__{beyond}": last[0]}) | same)
        found = list(rows.order_by(order, tie)[: self.query.limit + 1])
        return self._cut(found, order, lambda row: [getattr(row, name), row.pk])

    def items(self, items: Iterable[T], key: Callable[[T], Any]) -> list[T]:
        """A page of things that are in memory anyway, by a unique key."""
        last = self._last("")
        found = sorted((item for item in items if not last or key(item) > last[0]), key=key)
        return self._cut(found, "", lambda item: [key(item)])

    def reply(self, results: Iterable[Any]) -> dict[str, Any]:
        return {"results": list(results), "next": self.next}

    def _salt(self, order: str) -> str:
        return f"steward.cursor:{self.request.path}:{order}"

    def _last(self, order: str) -> list[Any] | None:
        try:
            return signing.loads(self.query.cursor, salt=self._salt(order)) if self.query.cursor else None
        except signing.BadSignature:
            raise Invalid("invalid_cursor", _("cursor: This did not come from this list.")) from None

    def _cut(self, found: Sequence[T], order: str, place: Callable[[T], list[Any]]) -> list[T]:
        page = list(found[: self.query.limit])
        if len(found) > len(page):
            parameters = self.request.GET.copy()
            parameters["cursor"] = signing.dumps(jsontext.plain(place(page[-1])), salt=self._salt(order))
            self.next = self.request.build_absolute_uri(f"?{parameters.urlencode()}")
        return page
