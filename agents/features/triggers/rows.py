"""Reads a row's stored values for a trigger. No user's rights apply here, so none of them is ever shown."""

from collections.abc import Iterable
from typing import Any

from django.db.models import QuerySet

from agents.features.triggers.models import Trigger
from tools.plumbing import jsontext
from tools.sources.django_models import catalog, row_filter


def own_columns(model: Any) -> dict[str, catalog.Column]:
    return {name: column for name, column in catalog.columns(model).items() if not column.hops}


def stored(model: Any, key: Any) -> QuerySet[Any]:
    return model._base_manager.using("default").filter(pk=key).order_by()


def values(row: QuerySet[Any], names: Iterable[str]) -> dict[str, Any] | None:
    """None if there is no such row. A name that is no column of its own is passed over."""
    known = own_columns(row.model)
    return next(iter(row.values("pk", *(name for name in names if name in known))), None)


def digests(found: dict[str, Any] | None, names: Iterable[str]) -> dict[str, str]:
    return {name: jsontext.digest(str(found[name]))[:16] for name in names if found and name in found}


def fits(trigger: Trigger, row: QuerySet[Any]) -> bool:
    return not trigger.filter or row.filter(row_filter.condition(row.model, trigger.filter)).exists()
