"""Responses, the only format in which OpenAI's current models take function tools."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from agents.providers.messages import CAP_FIELDS, Message
from agents.providers.shapes import as_dict, as_dicts
from agents.providers.wires import Outline, Parts
from agents.providers.wires.content import data_url, readable, text_part
from agents.providers.wires.responses_reply import ResponsesReader, answer_in, said_in

if TYPE_CHECKING:
    from openai import OpenAI

PATH = "responses"
Reader = ResponsesReader


def write(parts: Parts) -> dict[str, Any]:
    parameters, output = parts.parameters, parts.output
    # People know these parameters by their Chat Completions names, which Responses refuses.
    for field in CAP_FIELDS:
        if cap := parameters.pop(field, None):
            parameters[parts.kind.cap_field] = cap
    if effort := parameters.pop("reasoning_effort", None):
        parameters["reasoning"] = {"effort": effort, **as_dict(parameters.get("reasoning"))}
    if output:
        output = {"strict": False, **output} if "schema" in output else output
        parameters["text"] = {**as_dict(parameters.get("text")), "format": output}
    # Models that do not reason refuse `include`. OpenAI sends the content unasked, but other hosts may not.
    replayed = (as_dicts(message.get("native", {}).get("items")) for message in parts.messages)
    reasons = parameters.get("reasoning") or any(
        item.get("type") == "reasoning" for items in replayed for item in items
    )
    return {
        "input": [item for message in parts.messages for item in _items(message)],
        # Here a function is strict unless it says otherwise.
        "tools": [{"type": "function", "strict": False, **function} for function in parts.functions],
        "store": False,
        "include": ["reasoning.encrypted_content"] if reasons else None,
        **parameters,
        **({"tool_choice": "none"} if parts.must_answer else {}),
    }


def send(client: "OpenAI", body: dict[str, Any], headers: Any, timeout: Any) -> AbstractContextManager[Any]:
    return client.responses.with_streaming_response.create(
        extra_body=body, extra_headers=headers, timeout=timeout
    )


def outline(body: dict[str, Any]) -> Outline:
    return Outline(list(map(_outlined, body["input"])), [tool["name"] for tool in body.get("tools", ())])


def _outlined(item: dict[str, Any]) -> dict[str, Any]:
    match item.get("type"):
        case "function_call":
            return {"role": "assistant", "tool_calls": [item]}
        case "function_call_output":
            return {"role": "tool", "content": readable(item.get("output"))}
        case "reasoning":
            return {"role": "assistant", "reasoning": readable(item.get("summary")) or "…"}
    return {"role": item.get("role", "assistant"), "content": readable(item.get("content"))}


def _items(message: Message) -> list[dict[str, Any]]:
    if message["role"] == "tool":
        return [
            {"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}
        ]
    if images := message.get("images"):
        parts = [{"type": "input_image", "image_url": data_url(image), "detail": "auto"} for image in images]
        return [{"role": "user", "content": [*text_part("input_text", message), *parts]}]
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
    # Messages that an earlier release stored have the commentary in their content.
    unchanged = message["content"].strip() in (answer_in(items).strip(), said_in(items).strip())
    if len(places) != len(calls) or not unchanged:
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
