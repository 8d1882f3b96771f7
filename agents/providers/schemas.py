"""JSON schemas as model servers want them, and arguments as their schema wants them."""

from collections.abc import Callable
from typing import Any

from agents.providers.shapes import as_dict, as_dicts, as_text
from tools import jsontext

MAX_INLINED = 200  # references; a few levels of shared definitions can multiply without end

_MAPS = ("properties", "patternProperties", "$defs", "definitions")
_NESTED = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not")
_STRICT_KEYWORDS = {
    *("type", "title", "description", "enum", "const", "anyOf", "$ref", "$defs"),
    *("properties", "required", "additionalProperties", "items", "minItems", "maxItems"),
    *("pattern", "format", "minLength", "maxLength"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
_STRICT_FORMATS = (None, "date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")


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


def allows_strict(schema: dict[str, Any]) -> bool:
    """Whether a server can enforce this schema. One that cannot refuses the request."""
    return schema.get("type") == "object" and "anyOf" not in schema and _is_strict(schema, 0)


def _is_strict(node: Any, depth: int) -> bool:
    if not isinstance(node, dict) or depth > 10 or not node.keys() <= _STRICT_KEYWORDS:
        return False
    if "$ref" in node:
        return len(node) == 1
    if not node.keys() & {"type", "anyOf"} or node.get("format") not in _STRICT_FORMATS:
        return False
    if "(?" in as_text(node.get("pattern")).replace("(?:", ""):  # no lookaround
        return False
    properties = as_dict(node.get("properties"))
    if "object" in _types(node) and (
        node.get("additionalProperties") is not False or set(node.get("required") or ()) != set(properties)
    ):
        return False
    children = [*properties.values(), *as_dict(node.get("$defs")).values(), *node.get("anyOf", ())]
    if "array" in _types(node):
        children.append(node.get("items"))
    return all(_is_strict(child, depth + 1) for child in children)


def decode_nested(arguments: str, schema: Any) -> str:
    """Decode a list or object that came as a string, where the schema asks for one and takes no string."""
    if '"[' not in arguments and '"{' not in arguments:
        return arguments
    try:
        value = jsontext.parse(arguments)
        decoded = _decode(value, as_dict(schema), as_dict(schema))
    except (ValueError, RecursionError):
        return arguments
    return arguments if decoded == value else jsontext.dumps(decoded)


def _decode(value: Any, node: dict[str, Any], root: dict[str, Any]) -> Any:
    options = _options(node, root)
    types = {name for option in options for name in _types(option)}
    if isinstance(value, str) and "string" not in types:
        try:
            inner = jsontext.parse(value)
        except ValueError:
            return value
        if {list: "array", dict: "object"}.get(type(inner)) in types:
            value = inner
    if isinstance(value, list):
        items = {"anyOf": [option.get("items") for option in options]}
        return [_decode(item, items, root) for item in value]
    if isinstance(value, dict):
        return {key: _decode(item, _property(options, key), root) for key, item in value.items()}
    return value


def _property(options: list[dict[str, Any]], key: str) -> dict[str, Any]:
    found = [
        as_dict(option.get("properties")).get(key, option.get("additionalProperties")) for option in options
    ]
    return {"anyOf": found}


def _options(node: dict[str, Any], root: dict[str, Any]) -> list[dict[str, Any]]:
    node = _resolve(as_text(node.get("$ref")), root) or node
    branches = [branch for key in ("anyOf", "oneOf", "allOf") for branch in as_dicts(node.get(key))]
    return [node, *(option for branch in branches for option in _options(branch, root))]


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
