"""The Messages requests that Anthropic refuses: by the types of its SDK, and by the rules of its manual."""

import base64
import collections.abc
import functools
import hashlib
import json
import re
import types
import typing

import typing_extensions

from tests.support.model_rules import Refusal, check_parameters

THINKING = ("thinking", "redacted_thinking")
_STARTS = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8", "image/gif": b"GIF8", "image/webp": b"RIFF"}


def check(body, headers=None):
    from anthropic.types import message_create_params as params

    shape = (
        params.MessageCreateParamsStreaming if body.get("stream") else params.MessageCreateParamsNonStreaming
    )
    _need(headers is None or "anthropic-version" in headers, "anthropic-version: header is required")
    _need(
        not re.search(r"\\u0000|[\ud800-\udfff]", json.dumps(body, ensure_ascii=False)), "invalid character"
    )
    _check_type(body, shape, "body")
    _check_messages(body["messages"])
    _check_thinking(body)
    _check_tools(body)
    everything = [*body.get("tools", ()), *blocks_of(body.get("system", []))]
    everything += [block for message in body["messages"] for block in blocks_of(message["content"])]
    _need(sum("cache_control" in block for block in everything) <= 4, "at most 4 blocks with cache_control")
    for block in everything:
        _need(block.get("text", "x").strip(), "text content blocks must contain non-whitespace text")
        if block.get("type") == "image":
            data, named = block["source"]["data"], block["source"]["media_type"]
            _need(len(data) <= 10 * 2**20, "image exceeds 10 MB maximum")
            _need(base64.b64decode(data).startswith(_STARTS[named]), "Could not process image")
    if output := body.get("output_config", {}).get("format"):
        _check_grammar(output["schema"])


def _need(condition, reason):
    if not condition:
        raise Refusal(reason)


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


@functools.cache
def _fields(shape):
    return typing_extensions.get_type_hints(shape, include_extras=True)


@functools.cache
def _likely(choices, kind):
    """The choices, led by those of this type: trying every kind of block in turn would be slow."""
    typed = [choice for choice in choices if typing_extensions.is_typeddict(choice)]
    named = [choice for choice in typed if f"'{kind}'" in str(_fields(choice).get("type"))]
    return [*named, *(choice for choice in choices if choice not in named)]


def _check_type(value, shape, place):
    origin, arguments = typing.get_origin(shape), typing.get_args(shape)
    if origin in (typing.Required, typing.Annotated):
        _check_type(value, arguments[0], place)
    elif origin in (typing.Union, types.UnionType):
        reasons = []
        for choice in _likely(arguments, value.get("type") if isinstance(value, dict) else None):
            try:
                return _check_type(value, choice, place)
            except Refusal as refusal:
                reasons.append(str(refusal))
        raise Refusal(max(reasons, key=lambda reason: reason.count(".")))
    elif origin is typing.Literal:
        _need(value in arguments, f"{place}: Input should be one of {arguments}")
    elif typing_extensions.is_typeddict(shape):
        _need(isinstance(value, dict), f"{place}: Input should be an object")
        fields = _fields(shape)
        for name, field in fields.items():
            _need(name in value or typing.get_origin(field) is not typing.Required, f"{place}: needs {name}")
        for name, item in value.items():
            _need(name in fields, f"{place}.{name}: Extra inputs are not permitted")
            _check_type(item, fields[name], f"{place}.{name}")
    elif origin in (list, collections.abc.Iterable) or "Sequence" in getattr(origin, "__name__", ""):
        _need(isinstance(value, list), f"{place}: Input should be a list")
        for index, item in enumerate(value):
            _check_type(item, arguments[0], f"{place}.{index}")
    else:
        plain = origin or shape
        is_json = plain in (str, int, float, bool, dict, object, types.NoneType)
        _need(is_json and isinstance(value, plain), f"{place}: Input should be {shape}")
    return None


def _check_messages(messages):
    _need(messages and messages[0]["role"] == "user", "the first message must be a user's")
    _need(messages[-1]["role"] == "user", "This model does not support assistant message prefill")
    waiting, seen = [], set()
    for message in messages:
        blocks = blocks_of(message["content"])
        _need(blocks, "all messages must have non-empty content")
        _need(blocks[-1]["type"] not in THINKING, "The final block in a message cannot be `thinking`")
        answered = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
        _need(set(answered) == set(waiting), "`tool_use` ids without `tool_result` blocks immediately after")
        _need(all(b["type"] != "tool_result" for b in blocks[len(waiting) :]), "unexpected `tool_use_id`")
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        for key in waiting:
            _need(re.fullmatch(r"[a-zA-Z0-9_-]+", key), "tool_use.id: String should match pattern")
            _need(key not in seen, "`tool_use` ids must be unique")
            seen.add(key)


def sign(body, earlier, thought):
    """Binds a thought to the prompt before it, and names the thought that it followed."""
    prompt = [body["model"], body.get("tools"), _unmarked(body.get("system", [])), thought]
    prompt += [(message["role"], _unmarked(message["content"])) for message in earlier]
    previous = [block for message in earlier for block in _thoughts(message)][-1:]
    follows = "".join(_signature(block).partition(".")[0] for block in previous)
    return f"{hashlib.sha256(json.dumps(prompt).encode()).hexdigest()}.{follows}"


def _unmarked(content):
    return [{**block, "cache_control": None} for block in blocks_of(content) if block["type"] not in THINKING]


def _thoughts(message):
    return [block for block in blocks_of(message["content"]) if block["type"] in THINKING]


def _signature(block):
    return block.get("signature", block.get("data"))


def _check_thinking(body):
    messages = body["messages"]
    for place, message in enumerate(messages):
        for block in _thoughts(message):
            # Thoughts may be removed from the start of a conversation, but not from its middle.
            expected = sign(body, messages[:place], block.get("thinking", ""))
            valid = _signature(block).startswith(expected)
            _need(valid, f"messages.{place}.content.0: Invalid `signature` in `thinking` block")
    if body.get("thinking", {}).get("type") == "enabled":
        budget = body["thinking"]["budget_tokens"]
        _need(1024 <= budget < body["max_tokens"], "`budget_tokens` must be from 1024 and below `max_tokens`")
        firsts = [(message["role"], blocks_of(message["content"])[0]["type"]) for message in messages]
        asked = max(n for n, (role, first) in enumerate(firsts) if role == "user" and first != "tool_result")
        for _, first in firsts[asked + 1 : asked + 2]:
            _need(first in THINKING, f"Expected `thinking` or `redacted_thinking`, but found `{first}`")


def _check_tools(body):
    _need(body.get("tools") or "tool_choice" not in body, "tool_choice needs tools")
    for tool in body.get("tools", ()):
        _need(re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", tool["name"]), "name: String should match pattern")
        check_parameters(tool["input_schema"], "anthropic_messages")


_KEYWORDS = {"type", "properties", "required", "additionalProperties", "items", "enum", "const", "anyOf"}
_KEYWORDS |= {"description", "title", "default", "format", "pattern"}
_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname", "uri", "ipv4", "ipv6", "uuid"}


def _check_grammar(root):
    schemas, optional, unions = [root], 0, 0
    for schema in schemas:
        properties = schema.get("properties", {})
        _need(schema.keys() <= _KEYWORDS, f"{sorted(schema.keys() - _KEYWORDS)} is not supported")
        _need(schema.keys() & {"type", "anyOf", "enum", "const"}, "a schema must have a type")
        _need(not {"anyOf", "type"} <= schema.keys(), "anyOf may not stand beside type")
        _need(schema.get("format", "date") in _FORMATS, "this format is not supported")
        _need(not any(isinstance(v, dict | list) for v in schema.get("enum", ())), "complex types in enum")
        if schema.get("type") == "object":
            _need(schema.get("additionalProperties") is False, "'additionalProperties' must be false")
        optional += len(properties.keys() - set(schema.get("required", ())))
        unions += "anyOf" in schema or isinstance(schema.get("type"), list)
        schemas += [*properties.values(), *schema.get("anyOf", ())]
        schemas += [schema["items"]] if "items" in schema else []
    _need(optional <= 24 and unions <= 16, "Schema is too complex")
