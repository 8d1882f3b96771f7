"""Chat Completions, which nearly every model server speaks."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from agents.providers.messages import Message
from agents.providers.wires import Outline, Parts
from agents.providers.wires.chat_reply import ChatReader
from agents.providers.wires.content import data_url, readable, text_part

if TYPE_CHECKING:
    from openai import OpenAI

    from agents.providers.kinds import Kind

PATH = "chat/completions"
Reader = ChatReader


def write(parts: Parts) -> dict[str, Any]:
    output = parts.output
    if output and "schema" in output:
        output = {"type": output.pop("type"), "json_schema": output}
    return {
        "messages": [_message(message, parts.kind) for message in parts.messages],
        "tools": [{"type": "function", "function": function} for function in parts.functions],
        "response_format": output,
        **parts.parameters,
        **({"tool_choice": "none"} if parts.must_answer else {}),
    }


def send(client: "OpenAI", body: dict[str, Any], headers: Any, timeout: Any) -> AbstractContextManager[Any]:
    # `extra_body` replaces the arguments, and spares the SDK a walk through every message.
    return client.chat.completions.with_streaming_response.create(
        model="", messages=(), extra_body=body, extra_headers=headers, timeout=timeout
    )


def outline(body: dict[str, Any]) -> Outline:
    messages = [
        {
            "role": message["role"],
            "content": readable(message["content"]),
            "tool_calls": [call["function"] for call in message.get("tool_calls", ())],
        }
        for message in body["messages"]
    ]
    return Outline(messages, [tool["function"]["name"] for tool in body.get("tools", ())])


def _message(message: Message, kind: "Kind") -> dict[str, Any]:
    sent: dict[str, Any] = {"role": message["role"], "content": message["content"]}
    if message["role"] == "tool":
        sent["tool_call_id"] = message["tool_call_id"]
    elif images := message.get("images"):
        parts = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in images]
        sent["content"] = [*text_part("text", message), *parts]
    elif message["role"] == "assistant":
        if message.get("tool_calls"):
            sent |= {"tool_calls": _calls(message, kind), **kind.unsigned_message}
        sent |= _reasoning(message, kind)
    if "cache_mark" in message:
        *earlier, last = sent["content"] if message.get("images") else text_part("text", message)
        sent["content"] = [*earlier, {**last, "cache_control": message["cache_mark"]}]
    return sent


def _calls(message: Message, kind: "Kind") -> list[dict[str, Any]]:
    calls: list[dict[str, Any]] = [
        {
            "id": call["id"],
            "type": "function",
            "function": {"name": call["name"], "arguments": call["arguments"]},
        }
        for call in message["tool_calls"]
    ]
    calls[0] |= kind.unsigned_call
    if "extra_content" in kind.replays:
        for call, extra in zip(calls, message.get("native", {}).get("call_extras", ()), strict=False):
            if extra:
                call["extra_content"] = extra
    return calls


def _reasoning(message: Message, kind: "Kind") -> dict[str, Any]:
    native, reasoning = message.get("native", {}), message.get("reasoning", "")
    fields = {field: native[field] for field in kind.replays if field in native}
    field = native.get("reasoning_field")
    if field == "content" and field in kind.replays:
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": reasoning}]}
        fields["content"] = [thinking, *text_part("text", message)]
    elif field in kind.replays:
        fields.setdefault(field, reasoning)
    return fields
