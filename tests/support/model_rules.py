"""The requests that real servers refuse. Written apart from the product's own rules, to check them."""

import functools
import json
import re

from jsonschema import Draft202012Validator, SchemaError


class Refusal(Exception):
    pass


def check(body, flavour, *, responses):
    """Raise `Refusal` if a server of this flavour, which is a kind's name, would answer 400."""
    _need(body.get("model"), "model is required")
    _need(all(value not in (None, []) for value in body.values()), "null or an empty list is not allowed")
    _need(
        body.get("tools") or not body.keys() & {"tool_choice", "parallel_tool_calls"},
        "tool_choice needs tools",
    )
    _need(body.get("stream") or "stream_options" not in body, "stream_options needs stream")
    _need(len(body.get("tools", ())) <= 128, "too many tools")
    for text in _strings(body):
        _need(not re.search("[\x00\ud800-\udfff]", text), "invalid character in a string")
    for tool in body.get("tools", ()):
        function = tool if responses else tool["function"]
        _check_name(function.get("name"))
        check_parameters(function["parameters"], flavour)
        if function.get("strict", responses):
            _check_strict(function["parameters"])
    output = body.get("text", {}).get("format", {}) if responses else body.get("response_format", {})
    if (described := output.get("json_schema", output)).get("strict"):
        _check_strict(described["schema"])
    if output.get("type") == "json_object":
        _need(
            "json" in json.dumps(body.get("messages") or body["input"]).lower(),
            "the prompt must mention JSON",
        )
    if responses:
        _check_responses(body)
    else:
        _check_chat(body["messages"], flavour)
        _check_habits(body, flavour, output)


def _need(condition, reason):
    if not condition:
        raise Refusal(reason)


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _check_name(name):
    _need(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name or ""), f"invalid function name {name!r}")


def check_parameters(schema, flavour):
    _check_parameters(json.dumps(schema), flavour)


@functools.cache
def _check_parameters(text, flavour):
    root = json.loads(text)
    _need(root.get("type") == "object", "schema must be a JSON Schema of 'type: \"object\"'")
    _need(
        not root.keys() & {"oneOf", "anyOf", "allOf", "enum", "const", "not"},
        "schema must not have 'oneOf'/'anyOf'/'allOf'/'enum'/'const'/'not' at the top level",
    )
    _need("properties" in root, "object schema missing properties")
    try:
        Draft202012Validator.check_schema(root)
    except SchemaError as error:
        raise Refusal(f"JSON schema is invalid. It must match draft 2020-12: {error.message}") from None
    if flavour in ("anthropic", "anthropic_messages", "openrouter"):
        for name in root["properties"]:
            _need(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name), "Property keys should match pattern")
    schemas = [root]
    for schema in schemas:
        named = schema.get("type", [])
        _need("array" not in named or "items" in schema, "array schema missing items")
        if "$ref" in schema:
            _need(schema["$ref"].removeprefix("#/$defs/") in root.get("$defs", ()), "reference not found")
        if flavour == "gemini":
            _check_gemini(schema)
        inside = [schema.get(key) for key in ("items", "additionalProperties", "not")]
        inside += [each for key in ("anyOf", "oneOf", "allOf", "prefixItems") for each in schema.get(key, ())]
        inside += [each for key in ("properties", "$defs") for each in schema.get(key, {}).values()]
        schemas += [each for each in inside if isinstance(each, dict)]


_GEMINI_FIELDS = {
    "type",
    "format",
    "title",
    "description",
    "nullable",
    "enum",
    "items",
    "properties",
    "anyOf",
}
_GEMINI_FIELDS |= {"required", "pattern", "example", "default", "minimum", "maximum", "propertyOrdering"}
_GEMINI_FIELDS |= {end + what for end in ("min", "max") for what in ("Items", "Length", "Properties")}


def _check_gemini(schema):
    _need(schema.keys() <= _GEMINI_FIELDS, f"Unknown name {sorted(schema.keys() - _GEMINI_FIELDS)}")
    _need(isinstance(schema.get("type", ""), str), "Proto field is not repeating, cannot start list")
    _need(all(isinstance(value, str) for value in schema.get("enum", ())), "Invalid value (TYPE_STRING)")
    _need(set(schema.get("required", ())) <= set(schema.get("properties", ())), "property is not defined")
    _need(schema.get("items", True) and schema.get("items") is not True, "items: missing field")


def _check_strict(schema):
    _need(schema.keys() & {"type", "anyOf", "$ref"}, "strict: a schema must have a type")
    properties = schema.get("properties", {})
    if schema.get("type") == "object":
        _need(schema.get("additionalProperties") is False, "strict: additionalProperties must be false")
        _need(set(schema.get("required", ())) == set(properties), "strict: every property must be required")
    items = [schema.get("items", {})] if schema.get("type") == "array" else []
    for child in (*properties.values(), *schema.get("anyOf", ()), *items):
        _check_strict(child)


def _check_call(key, function, seen):
    _need(key and key not in seen, f"missing or duplicate call id {key!r}")
    seen.add(key)
    _check_name(function["name"])
    try:
        arguments = json.loads(
            function["arguments"], parse_constant=lambda name: _need(False, f"{name} is not JSON")
        )
    except (TypeError, ValueError):
        arguments = None
    _need(isinstance(arguments, dict), "arguments must be a string that holds an object")


def _check_chat(messages, flavour):
    waiting, seen, last = [], set(), None
    for message in messages:
        role, made = message["role"], message.get("tool_calls")
        _need(
            message.keys() <= _FIELDS | _OWN_FIELDS.get(flavour, set()),
            f"unknown field among {sorted(message)}",
        )
        _need(role != "system" or last is None, "a system message must come first")
        _need(made != [], "tool_calls may not be empty")
        _need(message.get("content") or made, f"an empty {role} message")
        if role == "tool":
            _need(message["tool_call_id"] in waiting, "a tool message must answer a preceding call")
            waiting.remove(message["tool_call_id"])
        else:
            _need(not waiting, "each call must be followed by its result")
        if flavour in ("mistral", "compatible") and role == "user":
            _need(last not in ("tool", "user"), f"unexpected role 'user' after role '{last}'")
        if role == "assistant":
            _need(last in ("user", "tool"), "an assistant message must follow a user or a tool")
        for each in made or ():
            _check_call(each["id"], each["function"], seen)
            waiting.append(each["id"])
            _need(
                flavour != "mistral" or re.fullmatch("[A-Za-z0-9]{9}", each["id"]),
                "an id is 9 letters or digits",
            )
        if made:
            _need(
                flavour != "deepseek" or "reasoning_content" in message,
                "reasoning_content must be passed back",
            )
            _need(
                flavour != "gemini" or "extra_content" in made[0], "a call is missing its thought_signature"
            )
        last = role
    _need(not waiting, "each call must be followed by its result")
    _need(last in ("user", "tool"), "the last message must be a user's or a tool's")


_FIELDS = {"role", "content", "name", "tool_calls", "tool_call_id"}
_OWN_FIELDS = {
    "compatible": {"reasoning_content", "reasoning_details", "extra_content"},
    "deepseek": {"reasoning_content"},
    "gemini": {"extra_content"},
    "ollama": {"reasoning"},
    "openrouter": {"reasoning", "reasoning_details", "extra_content"},
}


def _check_habits(body, flavour, output):
    if flavour in ("openai", "azure"):
        _need("tools" not in body, "function tools are not supported here; use /v1/responses")
    if flavour == "mistral":
        _need(not body.keys() & {"stream_options", "max_completion_tokens"}, "extra inputs are not permitted")
    if flavour in ("deepseek", "groq"):
        _need(output.get("type") != "json_schema", "this response_format type is unavailable")
    if flavour in ("gemini", "groq", "mistral"):
        _need(not (output and "tools" in body), "response_format cannot be combined with tools")


def _check_responses(body):
    unknown = body.keys() & {
        "messages",
        "max_tokens",
        "max_completion_tokens",
        "response_format",
        "reasoning_effort",
    }
    _need(not unknown, f"unknown parameter {sorted(unknown)}")
    waiting, seen, items = set(), set(), body["input"]
    for item, following in zip(items, [*items[1:], {}], strict=True):
        match item.get("type", "message"):
            case "function_call":
                _check_call(item["call_id"], item, seen)
                _need(len(item["call_id"]) <= 64, "call_id is too long")
                waiting.add(item["call_id"])
            case "function_call_output":
                _need(item["call_id"] in waiting, "no tool call found for an output")
                waiting.remove(item["call_id"])
            case "reasoning":
                _need(item.get("encrypted_content"), "item not found: items are not kept when store is false")
                _need(
                    following.get("type") in ("reasoning", "message", "function_call"),
                    "reasoning leads to nothing",
                )
            case _:
                _need(item["content"], "an empty message")
                _need(item["role"] == "assistant" or not waiting, "no output found for a function call")
    _need(not waiting, "no output found for a function call")
