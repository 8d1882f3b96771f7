"""JSON schemas in the form that model servers take best: small, closed and without references."""

from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from tools.contract import Tool

Schema = dict[str, Any]

_HOLDS_ONE = ("items", "additionalProperties", "propertyNames", "not", "contains")
_HOLDS_LIST = ("anyOf", "oneOf", "allOf", "prefixItems")
_HOLDS_NAMED = ("properties", "patternProperties", "$defs")

# What OpenAI's strict mode takes. Any other keyword gets the whole request refused.
_STRICT_KEYWORDS = {
    *("type", "description", "enum", "const", "anyOf", "properties", "required", "additionalProperties"),
    *("items", "minItems", "maxItems", "pattern", "format", "minLength", "maxLength"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
_STRICT_FORMATS = {None, "date", "date-time", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}


def definition(name: str, description: str, parameters: Schema) -> dict[str, Any]:
    """What `Tool.get_definition` returns."""
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


def closed_object(properties: Schema, required: list[str]) -> Schema:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def parameters_of(tool: Tool) -> Schema:
    return tool.get_definition()["function"].get("parameters") or {"type": "object", "properties": {}}


def derive(adapter: TypeAdapter[Any]) -> Schema:
    """The schema of a Python type. Only a type that contains itself keeps its `$defs` entry."""
    root = adapter.json_schema(schema_generator=_Generator)
    definitions = root.pop("$defs", {})
    recursive: list[str] = []

    def inline(schema: Any, inside: tuple[str, ...]) -> Any:
        if not isinstance(schema, dict):
            return schema
        result = {key: value for key, value in schema.items() if key not in ("title", "discriminator")}
        if "$ref" in result:
            name = result["$ref"].rpartition("/")[2]
            if name not in inside:
                del result["$ref"]
                return inline(definitions[name] | result, (*inside, name))
            if name not in recursive:
                recursive.append(name)
        for key, value in result.items():
            if key in _HOLDS_ONE:
                result[key] = inline(value, inside)
            elif key in _HOLDS_LIST:
                result[key] = [inline(item, inside) for item in value]
            elif key in _HOLDS_NAMED:
                result[key] = {name: inline(item, inside) for name, item in value.items()}
        if "properties" in result:
            result.setdefault("required", [])
            result.setdefault("additionalProperties", False)
        return result

    schema = inline(root, ())
    for name in recursive:
        schema.setdefault("$defs", {})[name] = inline(definitions[name], (name,))
    return schema


def allows_strict(schema: Any) -> bool:
    """Whether every property is required, no other is allowed, and every value has a type."""
    return all(_is_strict(part) for part in walk(schema))


def walk(schema: Any) -> Iterator[Schema]:
    """The schema and all those inside it."""
    if isinstance(schema, dict):
        yield schema
        for key, value in schema.items():
            if key in _HOLDS_ONE:
                yield from walk(value)
            elif key in _HOLDS_LIST or key in _HOLDS_NAMED:
                for item in value.values() if isinstance(value, dict) else value:
                    yield from walk(item)


def _is_strict(schema: Schema) -> bool:
    if not schema.keys() <= _STRICT_KEYWORDS or schema.get("format") not in _STRICT_FORMATS:
        return False
    if schema.get("type") == "object":
        all_required = set(schema.get("required", ())) == set(schema.get("properties", ()))
        return all_required and schema.get("additionalProperties") is False
    if schema.get("type") == "array":
        return isinstance(schema.get("items"), dict)
    return "type" in schema or "anyOf" in schema


class _Generator(GenerateJsonSchema):
    def decimal_schema(self, schema: core_schema.DecimalSchema) -> Schema:
        # Pydantic's own pattern uses look-ahead, which servers that compile a grammar refuse.
        number = super().decimal_schema(schema)["anyOf"][0]
        return {"anyOf": [number, {"type": "string", "pattern": r"^-?[0-9]+(\.[0-9]+)?$"}]}
