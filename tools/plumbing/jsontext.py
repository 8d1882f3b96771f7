"""JSON that keeps decimals exact and that every database and model server accepts."""

import dataclasses
import datetime
import enum
import hashlib
import json
import re
import uuid
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from ipaddress import IPv4Address, IPv6Address
from pathlib import PurePath
from typing import Any

import simplejson
from django.db.models import QuerySet
from django.utils.duration import duration_iso_string
from django.utils.functional import Promise
from pydantic import AnyUrl, BaseModel

from tools.conf import conf

_SURROGATE = re.compile("[\ud800-\udfff]")


def clean_text(text: str) -> str:
    """Drop NUL, join surrogate pairs and replace lone halves, none of which PostgreSQL or UTF-8 can hold."""
    if _is_safe(text):
        return text
    return text.replace("\x00", "").encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def tidy_text(text: str) -> str:
    """Clean the text, and even out the line ends and outer spaces that browsers and editors add."""
    return clean_text(text).replace("\r\n", "\n").strip()


def _is_safe(text: str) -> bool:
    return "\x00" not in text and (text.isascii() or not _SURROGATE.search(text))


def plain(value: Any) -> Any:
    """Reduce a value to JSON's types and `Decimal`. NaN and infinity become None. Raises `TypeError`."""
    match value:
        case enum.Enum():
            return plain(value.value)
        case str():
            return clean_text(value)
        case None | int():
            return value
        case float() | Decimal():
            return value if Decimal(value).is_finite() else None
        case dict() | Mapping():
            return {str(plain(key)): plain(item) for key, item in value.items()}
        case list() | tuple() | set() | frozenset() | QuerySet():
            return [plain(item) for item in value]
        case BaseModel():
            return plain(value.model_dump())
        case datetime.date() | datetime.time():
            return value.isoformat()
        case datetime.timedelta():
            return duration_iso_string(value)
        case uuid.UUID() | Promise() | AnyUrl() | PurePath() | IPv4Address() | IPv6Address():
            return str(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return plain(dataclasses.asdict(value))
    raise TypeError(f"A value of type {type(value).__name__} cannot be written as JSON.")


def as_text(value: Any) -> str:
    """Text stays as it is, and any other value is written as JSON."""
    return value if isinstance(value, str) else dumps(value)


def dumps(value: Any, *, indent: int | None = None, sort_keys: bool = False) -> str:
    if indent is None and not sort_keys:
        try:  # most values are plain already
            text = _encoder.encode(value)
            if "\\u0000" not in text and _is_safe(text):
                return text
        except (TypeError, ValueError):
            pass
    return simplejson.dumps(
        plain(value), ensure_ascii=False, use_decimal=True, indent=indent, sort_keys=sort_keys
    )


def digest(value: Any) -> str:
    """The same for the same data, whatever the order of its keys."""
    return hashlib.sha256(dumps(value, sort_keys=True).encode()).hexdigest()


def loads(text: str) -> Any:
    """Read JSON that we wrote, such that it is written the same again: 54.00 is a `Decimal`."""
    return _decoder.decode(text)


def parse(text: str | bytes) -> Any:
    """Read JSON from outside, cleaned and bounded in depth. Raises `ValueError`.

    A fraction is a float, or a `Decimal` where a float would lose digits.
    """
    try:
        value = json.loads(text, parse_float=_fraction)
    except RecursionError:
        raise _too_deep() from None
    check_depth(value)
    return plain(value)


def check_depth(value: Any) -> None:
    level = [value]
    for _ in range(conf.MAX_JSON_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list | tuple)]
        if not containers:
            return
        level = [
            child for item in containers for child in (item.values() if isinstance(item, dict) else item)
        ]
    raise _too_deep()


def _too_deep() -> ValueError:
    return ValueError(f"The JSON is nested more than {conf.MAX_JSON_DEPTH} levels deep.")


def _fraction(text: str) -> float | Decimal:
    try:
        exact, rounded = Decimal(text), float(text)
    except InvalidOperation:
        raise ValueError("A number in the JSON is too large.") from None
    return rounded if Decimal(repr(rounded)) == exact else exact


_encoder = json.JSONEncoder(ensure_ascii=False, allow_nan=False)
_decoder = json.JSONDecoder(
    parse_float=lambda text: float(text) if repr(float(text)) == text else Decimal(text)
)
