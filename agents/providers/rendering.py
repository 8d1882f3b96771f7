"""One message of a mended history, in each wire format."""

from typing import Any

from agents.providers.kinds import Kind
from agents.providers.messages import Image, Message
from agents.providers.responses_reply import answer_in
from agents.providers.shapes import as_dicts


def chat_message(message: Message, kind: Kind) -> dict[str, Any]:
    sent: dict[str, Any] = {"role": message["role"], "content": message["content"]}
    if message["role"] == "tool":
        sent["tool_call_id"] = message["tool_call_id"]
    elif images := message.get("images"):
        parts = [{"type": "image_url", "image_url": {"url": _data_url(image)}} for image in images]
        sent["content"] = [*_text_part("text", message), *parts]
    elif message["role"] == "assistant":
        if message.get("tool_calls"):
            sent |= {"tool_calls": _chat_calls(message, kind), **kind.unsigned_message}
        sent |= _chat_reasoning(message, kind)
    return sent


def _chat_calls(message: Message, kind: Kind) -> list[dict[str, Any]]:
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


def _chat_reasoning(message: Message, kind: Kind) -> dict[str, Any]:
    native, reasoning = message.get("native", {}), message.get("reasoning", "")
    fields = {field: native[field] for field in kind.replays if field in native}
    field = native.get("reasoning_field")
    if field == "content" and field in kind.replays:
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": reasoning}]}
        fields["content"] = [thinking, *_text_part("text", message)]
    elif field in kind.replays:
        fields.setdefault(field, reasoning)
    return fields


def response_items(message: Message) -> list[dict[str, Any]]:
    if message["role"] == "tool":
        return [
            {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}
        ]
    if images := message.get("images"):
        parts = [{"type": "input_image", "image_url": _data_url(image), "detail": "auto"} for image in images]
        return [{"role": "user", "content": [*_text_part("input_text", message), *parts]}]
    calls = [
        {"type": "function_call", "call_id": call["id"], "name": call["name"], "arguments": call["arguments"]}
        for call in message.get("tool_calls", ())
    ]
    said = [{"role": message["role"], "content": message["content"]}] if message["content"] else []
    return _own_items(message, calls) or [*said, *calls]


def _own_items(message: Message, calls: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The output items as they came, unless the message has since been changed."""
    items = as_dicts(message.get("native", {}).get("items"))
    places = [place for place, item in enumerate(items) if item.get("type") == "function_call"]
    if len(places) != len(calls) or answer_in(items).strip() != message["content"].strip():
        return []
    for place, call in zip(places, calls, strict=True):
        items[place] = {**items[place], **call}
    while items and items[-1].get("type") == "reasoning":  # refused without the item that it led to
        items.pop()
    usable = [item for item in items if item.get("type") != "reasoning" or item.get("encrypted_content")]
    if len(usable) < len(items):
        # Nothing is stored at the server, and an item's id makes it look for the reasoning before it.
        return [
            {key: value for key, value in item.items() if key != "id" or item.get("type") == "reasoning"}
            for item in usable
        ]
    return items


def _text_part(name: str, message: Message) -> list[dict[str, Any]]:
    return [{"type": name, "text": message["content"]}] if message["content"] else []


def _data_url(image: Image) -> str:
    return f"data:{image['media_type']};base64,{image['data']}"
