"""Keeps the values of sensitive parameters out of cases and results, which outlive the log."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

from agents import masking
from tools.plumbing import jsontext


def as_arguments(given: Any) -> dict[str, Any] | None:
    """A call that was refused still holds the model's own text."""
    if isinstance(given, str):
        with contextlib.suppress(ValueError):
            given = jsontext.parse(given)
    return given if isinstance(given, dict) else None


def secrets_in(arguments: Any, names: Iterable[str]) -> Iterator[str]:
    pending = list(map((as_arguments(arguments) or {}).get, names))
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
        elif not isinstance(value, bool | None) and str(value).strip():
            yield str(value)


def masked(value: Any, secrets: set[str]) -> Any:
    """The model usually has a sensitive value from the person's own words, and a tool may repeat it."""
    if isinstance(value, dict):
        return {masking.MASK if key in secrets else key: masked(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [masked(item, secrets) for item in value]
    if isinstance(value, str) and secrets:
        return re.sub("|".join(map(re.escape, sorted(secrets, key=len, reverse=True))), masking.MASK, value)
    return masking.MASK if str(value) in secrets else value
