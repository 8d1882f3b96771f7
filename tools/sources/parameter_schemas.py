"""Each parameter has a schema that stands alone, and a tool needs them as the properties of one."""

from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote

from jsonschema import SchemaError
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from tools.schema import Schema
from tools.validation import validator_for

_SHELVES = ("$defs", "definitions")


def joined(schemas: Mapping[str, Schema]) -> Schema:
    """The `properties`, and their definitions together at the root, where model servers look for them."""
    properties, shared = {}, dict[str, Any]()
    for index, (name, schema) in enumerate(schemas.items()):
        lifted, own = _lifted(name, schema, "")
        if any(shared.get(key, each) != each for key, each in own.items()):
            lifted, own = _lifted(name, schema, f"_{index}")
        properties[name] = lifted
        shared |= own
    return {"properties": properties} | ({"$defs": shared} if shared else {})


def problem_of(schema: Schema) -> str:
    """Why arguments could not be checked against it, or nothing."""
    try:
        validator_for({key: value for key, value in schema.items() if key != "$schema"})
    except SchemaError as error:
        return error.message[:300]
    whole, references = joined({"value": schema}), list[str]()
    _with_references(whole, lambda reference: references.append(reference) or reference)  # type: ignore[func-returns-value]
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(whole))
    for reference in references:
        try:
            resolver.lookup(reference)
        except (Unresolvable, TypeError, ValueError):
            return f"the reference {reference[:100]} leads to nothing inside it"
    return ""


def _lifted(name: str, schema: Schema, suffix: str) -> tuple[Schema, dict[str, Any]]:
    def moved(reference: str) -> str:
        match reference.split("/"):
            case ["#", shelf, key, *rest] if shelf in _SHELVES:
                return "/".join(["#/$defs", key + suffix, *rest])
            case ["#", *rest]:
                return "/".join(["#/properties", quote(name.replace("~", "~0").replace("/", "~1")), *rest])
        return reference

    copy = _with_references({key: schema[key] for key in schema if key not in ("$schema", "$id")}, moved)
    return copy, {key + suffix: each for shelf in _SHELVES for key, each in copy.pop(shelf, {}).items()}


def _with_references(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_with_references(item, change) for item in value]
    if isinstance(value, dict):
        return {
            key: change(item) if key == "$ref" and isinstance(item, str) else _with_references(item, change)
            for key, item in value.items()
        }
    return value
