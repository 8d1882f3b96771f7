"""A tool's parameters in a form that the provider accepts. What that form cannot hold is said in words.

A server refuses the whole request for one such schema. Arguments are still checked against the original.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from agents.providers.kinds import Kind
from agents.providers.messages import ToolCall
from agents.providers.replies.calls import as_object
from agents.providers.requests.flattening import flatten
from agents.providers.requests.schemas import in_words, map_children, noted, portable, types_of
from agents.providers.shapes import as_dict
from tools.plumbing import jsontext
from tools.schema import Schema

_PLAIN_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_OPENAPI_KEYWORDS = {
    *("type", "format", "title", "description", "default", "nullable", "enum", "anyOf", "pattern"),
    *("items", "minItems", "maxItems", "properties", "required", "minProperties", "maxProperties"),
    *("minLength", "maxLength", "minimum", "maximum"),
}


def acceptable(schema: Schema, kind: Kind) -> tuple[Schema, str]:
    """Takes a portable schema. Gives one plain object, and the rules to add to the tool's description."""
    form, rules = flatten(schema)
    aliases = _aliases(form["properties"]) if kind.plain_names else {}
    if aliases:
        form["properties"] = {
            aliases.get(name, name): noted(value, f"Stands for {name}.") if name in aliases else value
            for name, value in form["properties"].items()
        }
        if "required" in form:
            form["required"] = [aliases.get(name, name) for name in form["required"]]
    return _as_openapi(form) if kind.openapi_schemas else form, in_words("The arguments", rules)


def restore_names(calls: Iterable[ToolCall], tools: Sequence[dict[str, Any]]) -> None:
    """Before anything is stored, so that the log and its masking know only the tool's own names."""
    schemas = {tool["function"]["name"]: tool["function"].get("parameters") for tool in tools}
    for call in calls:
        form, _ = flatten(portable(schemas.get(call["name"]) or {}))
        names = {alias: name for name, alias in _aliases(form["properties"]).items()}
        if names and (text := as_object(call["arguments"])):
            arguments = jsontext.parse(text).items()
            call["arguments"] = jsontext.dumps({names.get(key, key): value for key, value in arguments})


def _aliases(names: dict[str, Any]) -> dict[str, str]:
    aliases: dict[str, str] = {}
    taken = set(names)
    for name in names:
        if not _PLAIN_NAME.fullmatch(name):
            alias = stem = re.sub(r"[^A-Za-z0-9_.-]+", "_", name).strip("_")[:56] or "parameter"
            number = 1
            while alias in taken:
                number += 1
                alias = f"{stem}_{number}"
            aliases[name] = alias
            taken.add(alias)
    return aliases


def _as_openapi(given: Schema) -> Schema:
    node = dict(given)
    unsaid = _cut_to_openapi(node)
    return noted(map_children(node, _as_openapi), in_words("It", unsaid))


def _cut_to_openapi(node: Schema) -> Schema:
    """Changes `node` in place, and gives what was taken out."""
    if node.get("additionalProperties") is False:  # not worth the words, since a model keeps to the names
        del node["additionalProperties"]
    if "oneOf" in node and "anyOf" not in node:
        node["anyOf"] = node.pop("oneOf")
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if "null" in (types := types_of(node)) and len(types) == 2:
        node["type"], node["nullable"] = next(name for name in types if name != "null"), True
    fits = {
        "type": isinstance(node.get("type"), str),
        "enum": all(isinstance(value, str) for value in node.get("enum", ())),
        "required": set(node.get("required", ())) <= set(as_dict(node.get("properties"))),
    }
    unsaid = {key: node.pop(key) for key in list(node) if not fits.get(key, key in _OPENAPI_KEYWORDS)}
    if "enum" in node:
        node.setdefault("type", "string")
    if "items" in node and not as_dict(node["items"]):
        node["items"] = {"description": "An item."}
    return unsaid
