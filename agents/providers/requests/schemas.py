"""JSON schemas as model servers want them."""

from collections.abc import Callable
from typing import Any

from agents.providers.shapes import as_dict, as_text
from tools.schema import allows_strict, walk

MAX_INLINED = 200  # references; a few levels of shared definitions can multiply without end

_MAPS = ("properties", "patternProperties", "$defs", "definitions")
_NESTED = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not")


class _CannotInline(Exception):
    pass


def portable(schema: dict[str, Any]) -> dict[str, Any]:
    """The same schema without references, which many chat templates do not follow, unless it is recursive."""
    inlined = 0

    def visit(node: dict[str, Any], within: tuple[str, ...] | None) -> dict[str, Any]:
        nonlocal inlined
        if within is not None and (reference := as_text(node.get("$ref"))):
            inlined += 1
            if reference in within or inlined > MAX_INLINED or not (target := _resolve(reference, schema)):
                raise _CannotInline
            return visit({**target, **_without(node, "$ref")}, (*within, reference))
        node = _without(node, "$schema", *(() if within is None else ("$defs", "definitions")))
        if "array" in _types(node):
            node.setdefault("items", {})  # OpenAI refuses an array without it, strict or not
        return _map_children(node, lambda child: visit(child, within))

    try:
        return visit(schema, ())
    except _CannotInline:
        return visit(schema, None)


def can_enforce(schema: dict[str, Any]) -> bool:
    """Whether `strict` may be sent with this schema. A server that cannot enforce it refuses the request."""
    if schema.get("type") != "object" or "anyOf" in schema or not allows_strict(_untitled(schema)):
        return False
    for part in walk(schema):
        looks_around = "(?" in as_text(part.get("pattern")).replace("(?:", "")
        if looks_around or (isinstance(part.get("type"), list) and {"object", "array"} & set(part["type"])):
            return False
    return True


def _untitled(node: dict[str, Any]) -> dict[str, Any]:
    return _map_children(_without(node, "title"), _untitled)


def _resolve(reference: str, root: dict[str, Any]) -> dict[str, Any]:
    start, *path = reference.split("/")
    node = root if start == "#" else {}
    for key in path:
        node = as_dict(node.get(key))
    return node


def _types(node: dict[str, Any]) -> list[Any]:
    named = node.get("type")
    return named if isinstance(named, list) else [named]


def _without(node: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in node.items() if key not in keys}


def _map_children(node: dict[str, Any], change: Callable[[dict[str, Any]], Any]) -> dict[str, Any]:
    def apply(child: Any) -> Any:
        if isinstance(child, list):
            return [apply(item) for item in child]
        return change(child) if isinstance(child, dict) else child

    for key, value in node.items():
        if key in _MAPS and isinstance(value, dict):
            node[key] = {name: apply(child) for name, child in value.items()}
        elif key in _NESTED:
            node[key] = apply(value)
    return node
