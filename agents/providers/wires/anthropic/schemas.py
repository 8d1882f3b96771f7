"""JSON schemas as Claude takes them. Steward checks arguments and answers against the whole schema anyway."""

from typing import Any

from agents.providers.shapes import as_dict
from tools.schema import walk

MAX_OPTIONAL, MAX_UNIONS = 24, 16

_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid")


class _CannotEnforce(Exception):
    pass


def tool(function: dict[str, Any]) -> dict[str, Any]:
    described = {"description": function["description"]} if "description" in function else {}
    return {"name": function["name"], **described, "input_schema": function["parameters"]}


def enforceable(schema: dict[str, Any]) -> dict[str, Any] | None:
    """The schema without the limits that Claude refuses, or None if even its shape cannot be enforced."""
    try:
        shape = _shape(schema)
    except _CannotEnforce:
        return None
    parts = list(walk(shape))
    optional = sum(len(part.get("properties", ())) - len(part.get("required", ())) for part in parts)
    unions = sum("anyOf" in part for part in parts)
    return shape if optional <= MAX_OPTIONAL and unions <= MAX_UNIONS else None


def _shape(node: Any) -> dict[str, Any]:
    # References are inlined by now, unless they are recursive.
    if not isinstance(node, dict) or node.keys() & {"$ref", "allOf", "prefixItems", "patternProperties"}:
        raise _CannotEnforce
    kind, notes = node.get("type"), {"description": node["description"]} if "description" in node else {}
    if values := [node["const"]] if "const" in node else node.get("enum"):
        if any(isinstance(value, dict | list) for value in values):
            raise _CannotEnforce
        return {"enum": values, **notes}
    if choices := node.get("anyOf") or node.get("oneOf"):
        if kind or "properties" in node:
            raise _CannotEnforce
        return {"anyOf": [_shape(choice) for choice in choices], **notes}
    if isinstance(kind, list):
        return {"anyOf": [_shape({**node, "type": each}) for each in kind]}
    if kind == "object":
        return _closed(node) | notes
    if kind == "array":
        return {"type": kind, "items": _shape(node.get("items")), **notes}
    if not kind:
        raise _CannotEnforce
    known = kind == "string" and node.get("format") in _FORMATS
    return {"type": kind, **({"format": node["format"]} if known else {}), **notes}


def _closed(node: dict[str, Any]) -> dict[str, Any]:
    """Every object must be closed, which would leave a dictionary empty."""
    properties, required = as_dict(node.get("properties")), node.get("required", [])
    if (
        not properties
        or node.get("additionalProperties", False) is not False
        or set(required) - {*properties}
    ):
        raise _CannotEnforce
    shapes = {name: _shape(child) for name, child in properties.items()}
    return {"type": "object", "properties": shapes, "required": required, "additionalProperties": False}
