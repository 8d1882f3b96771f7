"""`{name}` placeholders in an address, in headers and in a body."""

import re
from collections.abc import Mapping
from typing import Any

from tools.plumbing import jsontext

NAME = r"[A-Za-z_][A-Za-z0-9_.-]*"
PLACEHOLDER = re.compile(r"\{(" + NAME + r")\}")
_LEFT_OUT = object()


def placeholders(template: Any) -> set[str]:
    match template:
        case str():
            return set(PLACEHOLDER.findall(template))
        case dict():
            return placeholders(list(template.values()))
        case list():
            return {name for item in template for name in placeholders(item)}
    return set()


def fill_text(template: str, values: Mapping[str, Any]) -> str:
    """One pass, so a value that looks like a placeholder stays as it is."""
    return PLACEHOLDER.sub(lambda match: jsontext.as_text(values.get(match[1], "")), template)


def fill_json(template: Any, values: Mapping[str, Any]) -> Any:
    """A string that is one placeholder takes the value's own type, and is left out if there is no value."""
    match template:
        case str() if match := PLACEHOLDER.fullmatch(template):
            return values.get(match[1], _LEFT_OUT)
        case str():
            return fill_text(template, values)
        case dict():
            pairs = ((key, fill_json(item, values)) for key, item in template.items())
            return {key: item for key, item in pairs if item is not _LEFT_OUT}
        case list():
            return [filled for item in template if (filled := fill_json(item, values)) is not _LEFT_OUT]
    return template
