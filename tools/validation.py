"""Check what a model wrote against a tool's schema, with errors that let it correct itself."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import simplejson
from jsonschema import FormatChecker, SchemaError
from jsonschema.protocols import Validator
from referencing.exceptions import Unresolvable

from tools.contract import Tool, ToolError
from tools.plumbing import jsontext, patterns, schemas
from tools.plumbing.time_limit import TooSlow, seconds_left, time_limit
from tools.schema import Schema, parameters_of

logger = logging.getLogger("steward.tools")

MAX_PROBLEMS = 10

Path = Sequence[str | int]

_formats = FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
_formats.checks("date-time", ValueError)(lambda v: not isinstance(v, str) or bool(datetime.fromisoformat(v)))
_formats.checks("time", ValueError)(lambda v: not isinstance(v, str) or bool(time.fromisoformat(v)))


def validate_arguments(tool: Tool, raw: str | dict[str, Any] | None) -> dict[str, Any]:
    """Return the arguments as plain JSON values, or raise a `ToolError` that names each wrong field."""
    args = _read(raw)
    try:
        schema = parameters_of(tool)
        validator = validator_for(schema)
        with time_limit():
            args = _decode(args, [schema], schema, ())
            _check_depth(args)
            errors = list(islice(validator.iter_errors(args), MAX_PROBLEMS))
        if errors:
            raise invalid_arguments(problem for error in errors for problem in _explain(error))
        tool.check_arguments(args)
    except ToolError:
        raise
    except TooSlow as error:
        logger.warning("The arguments of the tool %s could not be checked. %s", tool.name, error)
        raise ToolError(f"The tool was not run, since its arguments could not be checked. {error}") from None
    except Exception as error:
        logger.exception("The arguments of the tool %s could not be checked.", tool.name)
        raise ToolError("The tool was not run, because it failed while checking its arguments.") from error
    return args


def invalid_arguments(problems: Iterable[tuple[Path, str]]) -> ToolError:
    lines = dict.fromkeys(f"{_field(path)}: {text[:500].rstrip('.')}" for path, text in problems)
    return ToolError(f"Invalid arguments. {'; '.join(islice(lines, MAX_PROBLEMS))}.")


def validator_for(schema: Schema) -> Validator:
    """Raises `jsonschema.SchemaError`. Cached by content, since a source builds its tools anew each time."""
    return _compile(simplejson.dumps(schema, default=jsontext.plain))


@lru_cache(maxsize=1024)
def _compile(text: str) -> Validator:
    schema = jsontext.loads(text)
    schemas.check(schema)
    return schemas.validator(schema, _formats)


def wrong_values(schema: Schema, some: dict[str, Any]) -> list[str]:
    """What is wrong with those arguments that are known ahead of a call. The call checks them all again."""
    with suppress(TooSlow, ToolError, SchemaError, Unresolvable, patterns.Unusable), time_limit():
        errors = validator_for(schema).iter_errors(_decode(some, [schema], schema, ()))
        inner = islice((error for error in errors if error.absolute_path), MAX_PROBLEMS)
        return [
            f"{_field(path)}: {text[:500].rstrip('.')}." for error in inner for path, text in _explain(error)
        ]
    return []


def types_taken(schema: Schema, parameter: str) -> set[str]:
    """The JSON types that one parameter may have, or "any"."""
    options = _options(_property(schema, parameter), schema, set())
    return {name for option in options for name in _types(option)} or {"any"}


def _read(raw: Any) -> dict[str, Any]:
    try:
        if not isinstance(raw, str):
            jsontext.check_depth(raw)
            raw = jsontext.plain(raw)
        for _ in range(2):  # Some servers encode the JSON twice.
            if isinstance(raw, str):
                raw = jsontext.parse(raw) if raw.strip() else None
    except (TypeError, ValueError) as error:
        raise ToolError(f"The arguments are not valid JSON: {error}") from None
    if raw is not None and not isinstance(raw, dict):
        raise ToolError("The arguments must be a JSON object with one key for each parameter.")
    return raw or {}


def _check_depth(args: dict[str, Any]) -> None:
    try:
        jsontext.check_depth(args)
    except ValueError as error:
        raise ToolError(str(error)) from None


def _decode(value: Any, candidates: list[Any], root: Schema, path: Path) -> Any:
    """Undo harmless slips where the schema leaves no doubt: a list or object as a string, 3.0 for 3."""
    seconds_left()
    seen: set[int] = set()
    options = [option for schema in candidates for option in _options(schema, root, seen)]
    types = {name for option in options for name in _types(option)}
    if isinstance(value, str) and types & {"array", "object"} and not types & {"string", "any"}:
        with suppress(ValueError):
            if isinstance(parsed := jsontext.parse(value), dict | list):
                value = parsed
    if isinstance(value, dict):
        return {
            key: _decode(item, [_property(option, key) for option in options], root, (*path, key))
            for key, item in value.items()
        }
    if isinstance(value, list):
        items = [option.get("items") for option in options]
        return [_decode(item, items, root, (*path, index)) for index, item in enumerate(value)]
    if isinstance(value, float | Decimal):
        exact = Decimal(str(value))
        if abs(exact.adjusted()) > schemas.MAX_EXPONENT:
            raise invalid_arguments([(path, "the number has too many digits")])
        if "integer" in types and "number" not in types and exact == exact.to_integral_value():
            return int(exact)
    return value


def _options(schema: Any, root: Schema, seen: set[int]) -> Iterator[Schema]:
    """The schemas that a value might have to fit, with local references and unions opened, each once."""
    if not isinstance(schema, dict) or id(schema) in seen:
        return
    seen.add(id(schema))
    branches = [branch for key in ("anyOf", "oneOf", "allOf") for branch in schema.get(key, ())]
    reference = schema.get("$ref", "")
    if reference.startswith("#"):
        target: Any = root
        for key in reference.split("/")[1:]:
            target = target.get(key) if isinstance(target, dict) else None
        branches.append(target)
    if "type" in schema or not branches:
        yield schema
    for branch in branches:
        yield from _options(branch, root, seen)


def _types(schema: Schema) -> list[str]:
    names = schema.get("type", "any")
    return [names] if isinstance(names, str) else names


def _property(schema: Schema, key: str) -> Any:
    return schema.get("properties", {}).get(key, schema.get("additionalProperties"))


def _explain(error: Any) -> Iterator[tuple[Path, str]]:
    """Never quotes a value: it may be huge, or one that the log must mask."""
    path = tuple(error.absolute_path)
    if error.validator == "required":
        yield from (
            ((*path, key), "is required") for key in error.validator_value if key not in error.instance
        )
    elif error.validator == "additionalProperties" and "patternProperties" not in error.schema:
        known = error.schema.get("properties", {})
        hint = f"is not a known field (known: {', '.join(known) or 'none'})"
        yield from (((*path, key), hint) for key in error.instance if key not in known)
    elif error.context:
        # Of a union's branches, those of the value's own type say the most.
        wrong_type = [item for item in error.context if item.validator == "type" and not item.relative_path]
        ruled_out = {item.relative_schema_path[0] for item in wrong_type}
        closer = [item for item in error.context if item.relative_schema_path[0] not in ruled_out]
        # And of those, the ones whose tag (such as "kind": "card") matches.
        wrong_tag = {item.relative_schema_path[0] for item in closer if item.validator == "const"}
        branches: dict[int, list[tuple[Path, str]]] = {}
        for item in [item for item in closer if item.relative_schema_path[0] not in wrong_tag] or closer:
            branches.setdefault(item.relative_schema_path[0], []).extend(islice(_explain(item), MAX_PROBLEMS))
        yield from _alternatives(path, list(branches.values()))
        if not closer:
            yield (
                path,
                f"must be of type {' or '.join(name for e in wrong_type for name in _types(e.schema))}",
            )
    elif error.validator == "type":
        yield path, f"must be of type {' or '.join(_types(error.schema))}"
    elif error.validator == "format":
        yield path, f"must be a valid {error.validator_value} in its standard form"
    else:
        yield path, error.message.removeprefix(f"{error.instance!r} ")


def _alternatives(path: Path, branches: list[list[tuple[Path, str]]]) -> Iterator[tuple[Path, str]]:
    """What is wrong in every branch, and then the choice. In one list, all would seem to be required."""
    common = [each for each in chain(*branches[:1]) if all(each in branch for branch in branches[1:])]
    yield from common
    rest = [[each for each in dict.fromkeys(branch) if each not in common] for branch in branches]
    if rest and all(rest):
        texts = (", ".join(f"{_field(at)}: {text}" for at, text in branch) for branch in rest)
        yield path, f"correct either ({') or ('.join(dict.fromkeys(texts))})"


def _field(path: Path) -> str:
    parts = (f"[{part}]" if isinstance(part, int) else f".{part[:100]}" for part in path)
    return "".join(parts).removeprefix(".") or "arguments"
