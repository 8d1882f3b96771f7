"""Search, get and aggregate."""

from decimal import Decimal
from functools import cached_property, reduce
from operator import or_
from typing import Any

from django.db.models import Avg, Case, Count, DateField, F, Max, Min, Q, QuerySet, Sum, When
from django.db.models.functions import Trunc
from django.utils.translation import gettext_lazy as _

from tools.contract import ToolContext, ToolError
from tools.plumbing import jsontext
from tools.sources.django_models import values
from tools.sources.django_models.catalog import Column
from tools.sources.django_models.operation import Operation
from tools.sources.django_models.scopes import Scope
from tools.sources.django_models.words import forms

MAX_GROUPS = 100
MAX_WORDS = 8
MAX_PAGE = 1_000
MAX_LIST_TEXT = 500
FUNCTIONS = {"count": Count, "sum": Sum, "average": Avg, "min": Min, "max": Max}


class Get(Operation):
    verb, effect = "get", "read"
    summary = "Get one {one} in full by its key."
    wording, most_children = _("Look up %s"), 100

    def parameters(self) -> dict[str, Any]:
        return values.object_schema(self.key_schema(), [self.exposure.key.path])

    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        return self.record(self.scope(context), self.key(args))


class Filtering(Operation):
    """Arguments only ever select from these tables. None of their text becomes part of a lookup."""

    effect = "read"

    @cached_property
    def columns(self) -> dict[str, Column]:
        return {path: column for path, column in self.exposure.readable.items() if column.kind != "json"}

    @cached_property
    def filters(self) -> dict[str, tuple[Column, str]]:
        found = {}
        for path, column in self.columns.items():
            if column.kind != "datetime":
                found[path] = (column, "iexact" if _is_prose(column) else "exact")
            if _is_quantity(column) or column.kind in ("date", "datetime", "time"):
                found |= {f"{path}__{lookup}": (column, lookup) for lookup in ("gte", "lte")}
            if column.field.null:
                found[f"{path}__isnull"] = (column, "isnull")
        return found

    def filters_schema(self) -> dict[str, Any]:
        properties = {
            name: {"type": "boolean"} if lookup == "isnull" else values.schema_of(column)
            for name, (column, lookup) in self.filters.items()
        }
        note = "All must match. Give only those you need. __gte is from, __lte is up to and including."
        return values.object_schema(properties) | {"description": note}

    def filtered(self, scope: Scope, args: dict[str, Any]) -> QuerySet:
        rows = scope.rows()
        for name, value in (args.get("filters") or {}).items():
            column, lookup = self.filters[name]
            if lookup != "isnull":
                value = values.parse(column, value, end_of_day=lookup == "lte")
            rows = rows.filter(_test(scope, column, lookup, value))
        return rows


class Search(Filtering):
    verb = "search"
    summary = "Find and list {many}."
    wording, most_children = _("Search %s"), 10

    @cached_property
    def texts(self) -> list[Column]:
        return [column for column in self.columns.values() if _is_prose(column)]

    def parameters(self) -> dict[str, Any]:
        properties: dict[str, Any] = {}
        if self.texts:
            note = f"Words that must all occur in: {', '.join(column.path for column in self.texts)}"
            properties["query"] = {"type": "string", "maxLength": 200, "description": note}
        orders = [sign + path for path in self.columns for sign in ("", "-")]
        properties["filters"] = self.filters_schema()
        properties["order_by"] = {"type": "string", "enum": orders, "description": "- is descending"}
        properties["page"] = {"type": "integer", "minimum": 1, "maximum": MAX_PAGE}
        return values.object_schema(properties)

    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        scope = self.scope(context)
        rows = self.filtered(scope, args)
        words = [forms(word) for word in jsontext.clean_text(args.get("query") or "").split()]
        if len(words) > MAX_WORDS:
            raise ToolError(f"Search for at most {MAX_WORDS} words.")
        rows = rows.filter(*(self._holds(scope, word) for word in words))
        order: list[Any] = []
        if name := args.get("order_by"):
            value = scope.value(self.columns[name.removeprefix("-")])
            order.append(value.desc(nulls_last=True) if name.startswith("-") else value.asc(nulls_last=True))
        elif any(len(word) > 1 for word in words):  # the words as they were given come first
            order.append(Case(When(Q(*(self._holds(scope, word[:1]) for word in words)), then=0), default=1))
        page, size = int(args.get("page") or 1), self.exposure.source.page_size
        total = rows.count()
        shown = rows.order_by(*order, F("pk").asc())[(page - 1) * size : page * size]
        return {
            "total": total,
            "rows": self.records(scope, shown, MAX_LIST_TEXT, words),
            "next_page": page + 1 if total > page * size and page < MAX_PAGE else None,
        }

    def _holds(self, scope: Scope, word: list[str]) -> Q:
        return reduce(or_, (_test(scope, c, "steward_icontains", form) for c in self.texts for form in word))


class Aggregate(Filtering):
    verb = "aggregate"
    summary = "Count {many} or compute totals and averages, optionally by group or over a date range."
    wording = _("Sum up %s")

    def parameters(self) -> dict[str, Any]:
        numbers = [path for path, column in self.columns.items() if _is_quantity(column)]
        properties: dict[str, Any] = {
            "function": {"type": "string", "enum": list(FUNCTIONS) if numbers else ["count"]}
        }
        if numbers:
            properties["field"] = {"type": "string", "enum": numbers, "description": "Not needed for count"}
        properties["group_by"] = {"type": "string", "enum": list(self.columns)}
        if any(map(_is_dated, self.columns.values())):
            periods = ["day", "week", "month", "year"]
            properties["period"] = {"type": "string", "enum": periods, "description": "If group_by is a date"}
        properties["filters"] = self.filters_schema()
        return values.object_schema(properties, ["function"])

    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        scope, function = self.scope(context), args["function"]
        if function != "count" and not args.get("field"):
            raise ToolError(f"Say which field to take the {function} of.")
        column = self.columns.get(args.get("group_by", ""))
        if args.get("period") and not (column and _is_dated(column)):
            raise ToolError("With period, set group_by to a date field. For a date range, use filters.")
        measured = F("pk") if function == "count" else scope.value(self.columns[args["field"]])
        measure, rows = FUNCTIONS[function](measured), self.filtered(scope, args)
        if column is None:
            return {function: _tidy(rows.aggregate(steward_value=measure)["steward_value"], function)}

        group, order = scope.value(column), [F("steward_group").asc(nulls_last=True)]
        if _is_dated(column):
            group = Trunc(group, args.get("period") or "day", output_field=DateField())
        else:
            order.insert(0, F("steward_value").desc(nulls_last=True))
        groups = rows.values(steward_group=group).annotate(steward_value=measure).order_by(*order)
        found = list(groups.values_list("steward_group", "steward_value")[: MAX_GROUPS + 1])
        return {
            "groups": [
                {"group": values.shown(key, MAX_LIST_TEXT), function: _tidy(value, function)}
                for key, value in found[:MAX_GROUPS]
            ],
            "more_groups": len(found) > MAX_GROUPS,
        }


def _test(scope: Scope, column: Column, lookup: str, value: Any) -> Q:
    if not column.hops:
        return Q(**{f"{column.path}__{lookup}": value})
    return Q(column.stored.get_lookup(lookup)(scope.value(column), value))


def _is_prose(column: Column) -> bool:
    return column.is_free_text and not column.field.is_relation


def _is_quantity(column: Column) -> bool:
    return column.kind in ("integer", "number") and not column.is_key


def _is_dated(column: Column) -> bool:
    return column.kind in ("date", "datetime")


def _tidy(value: Any, function: str) -> Any:
    """The sum of no rows is 0, and an average does not need twenty digits."""
    if value is None:
        return 0 if function == "sum" else None
    if function == "average":
        return Decimal(f"{value:.12g}").normalize() + 0
    return value.normalize() + 0 if isinstance(value, Decimal) else value  # SQLite pads a sum with zeros
