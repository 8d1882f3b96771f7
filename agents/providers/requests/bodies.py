"""The body of a request, in any wire format. It holds nothing that was not asked for."""

import functools
import json
import math
import re
from typing import Any

from agents.providers.errors import ProviderError
from agents.providers.kinds import Kind, get_kind
from agents.providers.messages import CAP_FIELDS, Endpoint, Message, Request
from agents.providers.requests import caching, history, tool_forms
from agents.providers.requests.schemas import can_enforce, portable
from agents.providers.wires import Outline, Parts
from tools.plumbing import jsontext

_RESERVED = ("model", "messages", "input", "tools", "stream", "n")  # a preset's parameters cannot set these


def build_body(endpoint: Endpoint, request: Request) -> dict[str, Any]:
    """Exactly what `complete` sends. The same arguments always give the same body. Do not change it."""
    kind = get_kind(endpoint.kind)
    functions, note = _functions(request, kind), ""
    if request.must_answer and functions and not kind.obeys_tool_choice:
        # The engine puts the note after the last result, if there is one.
        told = any(
            message["content"].endswith(history.ANSWER_NOW)
            for message in request.messages[-1:]
            if message["role"] == "tool"
        )
        functions, note = [], "" if told else history.ANSWER_NOW
    messages = history.mend(request.messages, kind, endpoint.origin, note)
    output = _output_format(request, kind, messages) if kind.structured_with_tools or not functions else None
    parameters = jsontext.plain({k: v for k, v in endpoint.parameters.items() if k not in _RESERVED})
    if mark := caching.cache_mark(endpoint.kind, endpoint.model, parameters):
        caching.place_marks(messages, mark, has_tools=bool(functions), must_answer=request.must_answer)
        parameters["cache_control"] = None

    body: dict[str, Any] = {"model": endpoint.model}
    if endpoint.stream:
        body["stream"] = True
        if kind.usage_option:
            body["stream_options"] = {"include_usage": True}
    if endpoint.max_output_tokens and not any(parameters.get(field) for field in CAP_FIELDS):
        body[kind.cap_field] = endpoint.max_output_tokens
    cap = endpoint.max_output_tokens
    body |= kind.wire.write(Parts(kind, messages, functions, request.must_answer, output, parameters, cap))

    if not endpoint.stream:
        body["stream_options"] = None
    if not functions:
        body["tool_choice"] = body["parallel_tool_calls"] = None
    # A parameter set to null thus removes a field that a server does not take.
    body = {key: value for key, value in body.items() if value is not None and value != []}
    # The SDK can write neither a `Decimal` nor a lone surrogate. This cleans far sooner than `plain` does.
    return {key: (_shared if key == "tools" else _read)(jsontext.dumps(value)) for key, value in body.items()}


def outline_body(kind: str, body: dict[str, Any]) -> Outline:
    return get_kind(kind).wire.outline(body)


def _finite(number: str) -> float | None:
    return value if math.isfinite(value := float(number)) else None


_read = json.JSONDecoder(parse_float=_finite).decode
# The same tools go with every call of an agent, and each call holds its body until the reply has ended.
_shared = functools.lru_cache(16)(_read)


def _functions(request: Request, kind: Kind) -> list[dict[str, Any]]:
    if len(request.tools) > kind.max_tools:
        raise ProviderError(
            "bad_tools", f"{len(request.tools)} tools are offered; the limit is {kind.max_tools}."
        )
    functions = []
    for tool in request.tools:
        given = tool["function"]
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", given["name"]):
            raise ProviderError("bad_tools", f"{given['name']!r} is not 1 to 64 letters, digits, _ or -.")
        whole = {"type": "object", "properties": {}, **portable(given.get("parameters") or {})}
        schema, rules = tool_forms.acceptable(whole, kind)
        description = "\n\n".join(filter(None, [given.get("description"), rules]))
        function: dict[str, Any] = {"name": given["name"], "description": description, "parameters": schema}
        function["strict"] = bool(kind.strict and given.get("strict") and can_enforce(whole))
        functions.append({key: value for key, value in function.items() if value})
    return functions


def _output_format(request: Request, kind: Kind, messages: list[Message]) -> dict[str, Any] | None:
    if request.output_schema is None or not kind.structured:
        return None
    schema = portable(request.output_schema)
    if schema and schema.get("type", "object" if "properties" in schema else "") != "object":
        return None  # servers can enforce only an object
    if kind.structured == "schema" and schema.get("properties"):
        strict = {"strict": True} if kind.strict and can_enforce(schema) else {}
        return {"type": "json_schema", "name": "answer", "schema": {"type": "object", **schema}, **strict}
    # Servers refuse JSON mode for a prompt that never mentions JSON.
    return (
        {"type": "json_object"} if any("json" in message["content"].lower() for message in messages) else None
    )
