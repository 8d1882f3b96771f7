"""References such as {sum.result}. One is only a path into data, and what it gives is never read for more."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from tools.plumbing import jsontext

PATTERN = r"(?<!\\)\{ *([A-Za-z_]\w*(?:\.[^{}.\"?\n]*[^{}.\"?\s])*)(\?)? *\}"
REFERENCE = re.compile(PATTERN)
_REFERENCE_OR_ESCAPE = re.compile(rf"{PATTERN}|\\(?=\{{)")


class Nothing:
    """What a step gives that did not run, and what an optional reference gives where there is no value."""


NOTHING = Nothing()


class Unusable(Exception):
    """A reference has no value, or not one of the kind that is needed. The text names no value."""


class Reference(NamedTuple):
    path: list[str]
    optional: bool = False

    @classmethod
    def of(cls, match: re.Match[str]) -> "Reference":
        return cls(match[1].split("."), bool(match[2]))

    def __str__(self) -> str:
        return f"{{{'.'.join(self.path)}}}"

    def value_in(self, scope: Mapping[str, Any]) -> Any:
        try:
            return _follow(scope, self.path)
        except LookupError:
            if self.optional:
                return NOTHING
            raise Unusable(f"{self} has no value.") from None


def whole_reference(value: Any) -> Reference | None:
    match = isinstance(value, str) and REFERENCE.fullmatch(value.strip())
    return Reference.of(match) if match else None


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def references_in(value: Any) -> list[Reference]:
    return [Reference.of(match) for text in texts_in(value) for match in REFERENCE.finditer(text)]


def fill(value: Any, scope: Mapping[str, Any]) -> Any:
    """A reference that stands alone keeps its value's type. What gives `NOTHING` is left out."""
    if isinstance(value, dict):
        return {key: each for key, item in value.items() if (each := fill(item, scope)) is not NOTHING}
    if isinstance(value, list):
        return [each for item in value if (each := fill(item, scope)) is not NOTHING]
    if reference := whole_reference(value):
        return reference.value_in(scope)
    return fill_text(value, scope) if isinstance(value, str) else value


def fill_text(text: str, scope: Mapping[str, Any]) -> str:
    return _REFERENCE_OR_ESCAPE.sub(
        lambda match: as_text(Reference.of(match).value_in(scope)) if match[1] else "", text
    )


def as_text(value: Any) -> str:
    return "" if value is None or value is NOTHING else jsontext.as_text(value)


def _follow(value: Any, path: list[str]) -> Any:
    if not path or value is NOTHING:
        return value
    if isinstance(value, Mapping):
        return _follow(value[path[0]], path[1:])
    if not isinstance(value, list):
        raise LookupError
    if re.fullmatch(r"\d{1,9}", path[0]):
        return _follow(value[int(path[0])], path[1:])
    return [_follow(item, path) for item in value]
