"""Make any history valid to send, whatever was cancelled, trimmed or written by another provider."""

import re
from collections.abc import Iterator, Sequence

from agents.providers.kinds import Kind
from agents.providers.messages import Message, ToolCall
from agents.providers.replies.calls import as_object, make_id
from tools.plumbing import jsontext

ANSWER_NOW = "You cannot call any more tools. Answer now with what you have, and say what is missing."
NOT_RUN = {
    "status": "error",
    "message": "Not run: the run was stopped, or reached its limit of turns or of calls in one turn.",
}
NO_REPLY = "(No reply was given.)"
LEFT_OUT = "(Earlier messages are left out.)"
GO_ON = "Continue."


def mend(messages: Sequence[Message], kind: Kind, origin: str, note: str = "") -> list[Message]:
    """Each message is mended from what precedes it, so the start stays the same as a conversation grows."""
    prompts = [message["content"] for message in messages if message["role"] == "system"]
    system = "\n\n".join(prompt for prompt in (*prompts, note) if not _is_blank(prompt))
    mended: list[Message] = [{"role": "system", "content": system}] if system else []
    last = "system"
    for message in _turns([message for message in messages if message["role"] != "system"], kind, origin):
        if message["role"] == "assistant" and last in ("system", "assistant"):
            mended.append({"role": "user", "content": LEFT_OUT if last == "system" else GO_ON})
        elif message["role"] == "user" and last in ("user", "tool") and kind.alternates:
            mended.append({"role": "assistant", "content": NO_REPLY})
        mended.append(message)
        last = message["role"]
    if last in ("system", "assistant"):
        mended.append({"role": "user", "content": GO_ON})
    return mended


def _turns(messages: list[Message], kind: Kind, origin: str) -> Iterator[Message]:
    used: set[str] = set()
    for position, message in enumerate(messages):
        content = "" if _is_blank(message["content"]) else message["content"]
        if message["role"] == "user" and (content or message.get("images")):
            yield {"role": "user", "content": content, "images": message.get("images") or []}
        elif message["role"] == "assistant" and (content or message.get("tool_calls")):
            own = message.get("origin") == origin
            calls = message.get("tool_calls") or []
            sent = [_mend_call(call, kind.id_pattern if own else None, used) for call in calls]
            turn: Message = {"role": "assistant", "content": content, "tool_calls": sent}
            if own:
                turn["reasoning"] = message.get("reasoning") or ""
                turn["native"] = message.get("native") or {}
            yield turn
            results = _results_after(messages, position)
            for call, as_sent in zip(calls, sent, strict=True):
                waiting = results.get(call["id"])
                result = waiting.pop(0) if waiting else jsontext.dumps(NOT_RUN)
                yield {"role": "tool", "tool_call_id": as_sent["id"], "content": result or "null"}


def _results_after(messages: list[Message], position: int) -> dict[str, list[str]]:
    results: dict[str, list[str]] = {}
    for later in range(position + 1, len(messages)):
        message = messages[later]
        if message["role"] == "assistant":
            break
        if message["role"] == "tool":
            results.setdefault(message.get("tool_call_id", ""), []).append(message["content"])
    return results


def _mend_call(call: ToolCall, own_ids: str | None, used: set[str]) -> ToolCall:
    key = jsontext.clean_text(call["id"])
    if own_ids is None or not re.fullmatch(own_ids, key):
        key = make_id(key)
    while key in used:
        key = make_id(f"{key}/{len(used)}")
    used.add(key)
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call["name"])[:64] or "unnamed"
    return {"id": key, "name": name, "arguments": _mend_arguments(call["arguments"])}


def _mend_arguments(arguments: str) -> str:
    """Servers parse replayed arguments, and fail on every later request if they cannot."""
    text = as_object(jsontext.clean_text(arguments)) or "{}"
    if (
        re.search(r"NaN|Infinity|\\u(0000|[dD][89a-fA-F])|\d[eE]\+?\d{3}", text)
        or text.count("[") + text.count("{") > 64
    ):
        try:
            return jsontext.dumps(jsontext.parse(text))
        except ValueError:
            return "{}"
    return text


def _is_blank(text: str | None) -> bool:
    return not text or not text.replace("\x00", "").strip()
