"""JSON Schema validation that fetches nothing and ends in time, whoever wrote the schema.

Patterns are not the only danger: thirty definitions that each refer twice to the next take a billion steps.
"""

import re
from collections.abc import Hashable, Iterator
from decimal import Decimal
from fractions import Fraction
from functools import cache
from importlib import import_module
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, SchemaError, ValidationError, validators
from jsonschema.protocols import Validator
from referencing import Registry

from tools.plumbing import patterns
from tools.plumbing.time_limit import TooSlow, current, seconds_left, time_limit

MAX_EXPONENT = 4000  # 1e999999999 is short to write and takes minutes to turn into an integer
MAX_MESSAGE_CHARS = 1000


def check(schema: dict[str, Any]) -> None:
    """Raises `jsonschema.SchemaError`."""
    try:
        meta = validator(_dialect(schema).META_SCHEMA, _schema_formats)
        with time_limit():
            error = next(meta.iter_errors(schema), None)
    except (TooSlow, RecursionError):
        raise SchemaError("it is too large to check in time (MAX_CHECK_SECONDS)") from None
    if error:
        raise SchemaError(str(error.cause or error.message).rstrip("."), path=error.absolute_path)


def validator(schema: dict[str, Any], formats: FormatChecker | None = None) -> Validator:
    """It works only inside `time_limit`."""
    # With a registry of its own, jsonschema does not download what a `$ref` points to.
    return _bounded(_dialect(schema))(schema, format_checker=formats, registry=Registry())


def _dialect(schema: dict[str, Any]) -> Any:
    if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
        return Draft202012Validator  # which will say what is wrong
    return validators.validator_for(schema, default=Draft202012Validator)


@cache
def _bounded(dialect: Any) -> Any:
    """The dialect's validator, which looks at the clock whenever it enters a part of the schema."""
    bounded = validators.extend(dialect, {"multipleOf": _multiple_of, "uniqueItems": _unique_items})
    plain_evolve = bounded.evolve

    def evolve(self: Any, **changes: Any) -> Any:
        seconds_left()
        new = plain_evolve(self, **changes)
        if type(new) is bounded:
            return new
        # A part that has a `$schema` of its own was given the library's plain validator.
        kept = {"format_checker": new.format_checker, "registry": new._registry, "_resolver": new._resolver}
        its_dialect: Any = type(new)
        return _bounded(its_dialect)(new.schema, **kept)

    def timed(method: Any) -> Any:
        def errors(*args: Any, **kwargs: Any) -> Iterator[ValidationError]:
            seconds_left()
            return map(_shortened, method(*args, **kwargs))

        return errors

    bounded.evolve = evolve
    bounded.descend, bounded.iter_errors = timed(bounded.descend), timed(bounded.iter_errors)
    return bounded


def _shortened(error: ValidationError) -> ValidationError:
    """A union keeps an error for each branch, and each would quote the whole value."""
    if len(error.message) > MAX_MESSAGE_CHARS:
        error.message = error.message.removeprefix(f"{error.instance!r} ")[:MAX_MESSAGE_CHARS]
        error.args = (error.message,)
    return error


def _multiple_of(validator: Validator, step: Any, value: Any, _: Any) -> Iterator[ValidationError]:
    """In binary floats, 0.07 is no multiple of 0.01."""
    if not validator.is_type(value, "number"):
        return
    if any(abs(Decimal(str(number)).adjusted()) > MAX_EXPONENT for number in (value, step)):
        yield ValidationError("the number has too many digits")
    elif Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"must be a multiple of {step}")


def _unique_items(validator: Validator, wanted: Any, value: Any, _: Any) -> Iterator[ValidationError]:
    """The library compares each object with every other."""
    if wanted and validator.is_type(value, "array") and len(set(map(_frozen, value))) < len(value):
        yield ValidationError("has non-unique elements")


def _frozen(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _frozen(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(_frozen, value))
    return (bool, value) if isinstance(value, bool) else value  # true is not 1


_schema_formats = FormatChecker(())


@_schema_formats.checks("regex", patterns.Unusable)
def _is_pattern(value: Any) -> bool:
    if isinstance(value, str):
        patterns.check(value)
    return True


class _BoundedRe:
    """Stands in for `re` inside jsonschema, which has no setting for its engine.

    Four keywords match patterns there. Other users of the library, outside `time_limit`, still get `re`.
    """

    def search(self, pattern: str, text: str) -> Any:
        if current.get(None) is None:
            return re.search(pattern, text)
        try:
            return patterns.search(pattern, text, seconds_left())
        except TimeoutError:
            raise TooSlow(f"The pattern {pattern[:100]!r}") from None

    def __getattr__(self, name: str) -> Any:
        return getattr(re, name)


for _module in ("_keywords", "_legacy_keywords", "_utils"):
    vars(import_module(f"jsonschema.{_module}"))["re"] = _BoundedRe()
