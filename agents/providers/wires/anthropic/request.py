"""Writing a Messages request."""

import json
from itertools import groupby
from typing import Any

from agents.providers.messages import CAP_FIELDS, Message
from agents.providers.shapes import as_dict, as_dicts
from agents.providers.wires import Parts
from agents.providers.wires.anthropic import schemas, thinking
from agents.providers.wires.anthropic.thinking import Block
from agents.providers.wires.content import text_part

DEFAULT_CAP = 32_000  # a cap is required, and every current model allows this one
LEAST_THINKING = 1024
ROOM_TO_ANSWER = 4096

_CHOICES = {"auto": "auto", "none": "none", "required": "any"}


def write(parts: Parts) -> dict[str, Any]:
    system = [block for m in parts.messages if m["role"] == "system" for block in _marked(m, _said(m))]
    tools = [schemas.tool(function) for function in parts.functions]
    messages = _messages([m for m in parts.messages if m["role"] != "system"], system, tools)
    parameters = _renamed(parts.parameters)
    if parts.output and (schema := schemas.enforceable(parts.output.get("schema", {}))):
        output = {"type": "json_schema", "schema": schema}
        parameters["output_config"] = {**as_dict(parameters.get("output_config")), "format": output}
    if parts.must_answer:
        parameters["tool_choice"] = {"type": "none"}
    limits = _limits(parameters, parameters.get("max_tokens") or parts.cap, messages)
    return {**parameters, **limits, "system": system, "tools": tools, "messages": messages}


def _renamed(parameters: dict[str, Any]) -> dict[str, Any]:
    """People know these by their Chat Completions names, which Messages refuses."""
    for field in CAP_FIELDS:
        if cap := parameters.pop(field, None):
            parameters["max_tokens"] = cap
    if effort := parameters.pop("reasoning_effort", None):
        parameters["output_config"] = {"effort": effort, **as_dict(parameters.get("output_config"))}
    if stop := parameters.pop("stop", None):
        parameters["stop_sequences"] = [stop] if isinstance(stop, str) else stop
    if isinstance(choice := parameters.get("tool_choice"), str):
        parameters["tool_choice"] = {"type": _CHOICES.get(choice, choice)}
    if parameters.pop("parallel_tool_calls", None) is False:
        choice = parameters.get("tool_choice") or {"type": "auto"}
        parameters["tool_choice"] = {**choice, "disable_parallel_tool_use": True}
    return parameters


def _limits(parameters: dict[str, Any], cap: int | None, messages: list[dict[str, Any]]) -> dict[str, Any]:
    """The output cap, and a fixed budget for thinking only where and as far as it is allowed."""
    asked = as_dict(parameters.get("thinking"))
    budget = asked.get("budget_tokens")
    if asked.get("type") != "enabled" or not isinstance(budget, int):
        return {"max_tokens": cap or DEFAULT_CAP}
    cap = cap or max(DEFAULT_CAP, budget + ROOM_TO_ANSWER)
    if _turn_began_without_thinking(messages) or (budget >= cap and cap // 2 < LEAST_THINKING):
        return {"max_tokens": cap, "thinking": None}
    return {"max_tokens": cap, "thinking": {**asked, "budget_tokens": budget if budget < cap else cap // 2}}


def _turn_began_without_thinking(messages: list[dict[str, Any]]) -> bool:
    """As when a fallback takes over amid tool calls. Such thinking cannot be switched on within a turn."""
    opener = None
    for message in messages:
        first = message["content"][0]["type"]
        if message["role"] == "assistant":
            opener = opener or first
        elif first != "tool_result":
            opener = None
    return opener not in (None, *thinking.THINKING)


def _messages(messages: list[Message], system: list[Block], tools: list[Block]) -> list[dict[str, Any]]:
    has_thinking = any(as_dicts(message.get("native", {}).get("blocks")) for message in messages)
    prefix = thinking.Prefix(system, tools) if has_thinking else None
    written = []
    for role, neighbours in groupby(messages, lambda message: message["role"]):
        contents = [_marked(message, _blocks(message, prefix)) for message in neighbours]
        if role == "tool":  # the results of one reply's calls are one message of the user's
            role, contents = "user", [[block for content in contents for block in content]]
        for content in contents:
            written.append({"role": role, "content": content})
            if prefix:
                prefix.add(written[-1])
    return written


def _blocks(message: Message, prefix: thinking.Prefix | None) -> list[Block]:
    if message["role"] == "tool":
        result = {
            "type": "tool_result",
            "tool_use_id": message["tool_call_id"],
            "content": message["content"],
        }
        return [
            {**result, "is_error": True} if message["content"].startswith('{"status": "error"') else result
        ]
    if message["role"] == "user":
        sources = [
            {"type": "base64", "media_type": image["media_type"], "data": image["data"]}
            for image in message.get("images", ())
        ]
        return [*({"type": "image", "source": source} for source in sources), *_said(message)]
    calls = [
        {"type": "tool_use", "id": call["id"], "name": call["name"], "input": json.loads(call["arguments"])}
        for call in message.get("tool_calls", ())
    ]
    return (prefix and thinking.replay(message, calls, prefix)) or [*_said(message), *calls]


def _said(message: Message) -> list[Block]:
    return text_part("text", message)


def _marked(message: Message, blocks: list[Block]) -> list[Block]:
    if "cache_mark" in message:
        blocks[-1]["cache_control"] = message["cache_mark"]
    return blocks
