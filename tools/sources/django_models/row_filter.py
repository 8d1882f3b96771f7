"""A condition on rows that an administrator writes as data, such as {"is_public": true, "stock__gt": 0}."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q, Value
from django.utils import timezone
from django.utils.translation import gettext as _

from tools.contract import ToolError
from tools.sources.django_models import catalog, values
from tools.sources.django_models.catalog import Column, Model

LOOKUPS = ("not", "in", "gt", "gte", "lt", "lte", "isnull")
NOW = "now"  # for a date or a moment


def condition(model: Model, given: Any) -> Q:
    """Every entry must hold. Raises `ValidationError`, since an entry that was skipped would open rows."""
    if not isinstance(given, dict):
        raise ValidationError(_('Give fields with their values, such as {"is_public": true}.'))
    return Q(*(_entry(model, str(key), value) for key, value in given.items()))


def admits(model: Model, given: dict[str, Any], values: dict[str, Any]) -> bool:
    """Whether a row could still fit once some of its own fields have these values."""
    for name, value in values.items():
        entries = {key: each for key, each in given.items() if key in _keys_of(name)}
        field = catalog.columns(model)[name].stored
        if entries and value is not None and not condition(model, entries).check({name: Value(value, field)}):
            return False
    return True


def _keys_of(name: str) -> list[str]:
    return [name, *(f"{name}__{lookup}" for lookup in ("exact", *LOOKUPS))]


def _entry(model: Model, key: str, value: Any) -> Q:
    known = catalog.columns(model)
    path, _gap, lookup = (key, "", "exact") if key in known else key.rpartition("__")
    if path not in known or lookup not in ("exact", *LOOKUPS) or known[path].kind == "json":
        text = _("“%(key)s” is not a field to filter by. A field may be followed by %(lookups)s.")
        raise ValidationError(text % {"key": key, "lookups": ", ".join(f"__{each}" for each in LOOKUPS)})
    try:
        parsed = _value(known[path], lookup, value)
    except ToolError as error:
        raise ValidationError(str(error)) from None
    return ~Q(**{path: parsed}) if lookup == "not" else Q(**{f"{path}__{lookup}": parsed})


def _value(column: Column, lookup: str, value: Any) -> Any:
    if lookup == "in" and isinstance(value, list) and None not in value:
        return [_value(column, "exact", each) for each in value]
    if (lookup == "isnull" and isinstance(value, bool)) or (lookup in ("exact", "not") and value is None):
        return value
    is_switch = isinstance(value, bool) and column.kind != "boolean"
    if lookup in ("in", "isnull") or value is None or isinstance(value, list | dict) or is_switch:
        raise ToolError(_("The value for %s is of the wrong kind.") % column.path)
    if value == NOW and column.kind in ("date", "datetime"):
        now = timezone.now()
        return now if column.kind == "datetime" else now.astimezone(timezone.get_default_timezone()).date()
    parsed = values.parse(column, value, end_of_day=lookup in ("lte", "gt"))
    # A mistyped choice after `not` would let every row through.
    choices = [choice for choice, _label in column.field.flatchoices if choice is not None]
    if choices and lookup in ("exact", "not") and parsed not in choices and parsed != "":
        facts = {"field": column.path, "choices": ", ".join(map(str, choices[: values.MAX_ENUM]))}
        raise ToolError(_("The value for %(field)s must be one of: %(choices)s.") % facts)
    return parsed
