"""A column's JSON Schema, and the way from an argument to a value that a query can take."""

import datetime
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.utils import timezone

from tools.contract import ToolError
from tools.plumbing import jsontext
from tools.sources.django_models.catalog import Column
from tools.sources.django_models.words import Word, best_start

MAX_ENUM = 50  # a longer list, such as countries, costs more in every request than it helps
_FORMATS = {"date": "YYYY-MM-DD", "datetime": "YYYY-MM-DD or YYYY-MM-DDTHH:MM", "time": "HH:MM"}


def schema_of(column: Column) -> dict[str, Any]:
    kind, field = column.kind, column.field
    schema: dict[str, Any] = {"type": kind if kind in ("boolean", "integer", "number") else "string"}
    notes = [str(field.help_text).rstrip("."), _FORMATS.get(kind, "")]
    if field.is_relation:
        notes.append(f"The {field.target_field.name} of the {field.related_model._meta.verbose_name}")
    elif 0 < len(choices := [c for c in field.flatchoices if c[0] not in (None, "")]) <= MAX_ENUM:
        schema["enum"] = [jsontext.plain(value) for value, _ in choices]
        named = [(v, label) for v, label in choices if str(v).lower().replace("_", " ") != str(label).lower()]
        notes.append(", ".join(f"{value} = {label}" for value, label in named))
    if description := ". ".join(filter(None, notes)):
        schema["description"] = description
    return schema


def object_schema(properties: dict[str, Any], required: list[str] | None = None) -> dict[str, Any]:
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return schema | {"required": required} if required else schema


def parse(column: Column, value: Any, *, end_of_day: bool = False) -> Any:
    """A bare date for a moment means the start of that day in the site's time zone, or else its end."""
    try:
        if column.kind == "datetime":
            return _moment(value, end_of_day)
        parsed = column.stored.to_python(value if column.kind in ("boolean", "integer") else str(value))
        if isinstance(parsed, Decimal) and not -100 < parsed.adjusted() < 100:
            raise ValueError
        if isinstance(parsed, int) and parsed.bit_length() > 63:
            raise ValueError
    except (ValidationError, ValueError, TypeError, OverflowError):
        hint = f" Use {_FORMATS[column.kind]}." if column.kind in _FORMATS else ""
        raise ToolError(f"The value for {column.path} is not valid.{hint}") from None
    return jsontext.clean_text(parsed) if isinstance(parsed, str) else parsed


def _moment(text: str, end_of_day: bool) -> datetime.datetime:
    moment = datetime.datetime.fromisoformat(text)
    if end_of_day and len(text) <= len("YYYY-MM-DD"):
        moment = datetime.datetime.combine(moment, datetime.time.max)
    if timezone.is_naive(moment):
        moment = timezone.make_aware(moment)
    local = timezone.localtime(moment.astimezone(datetime.UTC))
    return local if settings.USE_TZ else local.replace(tzinfo=None)


def shown(value: Any, limit: int | None, words: Sequence[Word] = ()) -> Any:
    """A value as the model reads it: in local time, and cut if it is long, to a part that has the words."""
    if isinstance(value, datetime.datetime) and timezone.is_aware(value):
        value = timezone.localtime(value).replace(microsecond=0)
    value = jsontext.plain(value)
    text = jsontext.dumps(value) if isinstance(value, dict | list) else value
    if limit and isinstance(text, str) and len(text) > limit:
        start = best_start(text, limit, words)
        before, left = f"({start} characters before) …" * bool(start), len(text) - start - limit
        return before + text[start : start + limit] + f"… ({left} more characters)" * (left > 0)
    return value
