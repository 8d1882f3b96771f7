"""What the test server does with one request. Import the builders from `model_server`."""

import itertools
import json
import threading
from dataclasses import dataclass, field, replace
from typing import Any

from tests.support import claude_turns

_ids = itertools.count(1)


@dataclass(frozen=True)
class Turn:
    pieces: tuple = ()
    calls: tuple = ()  # (name, arguments as text)
    reasoning: str = ""
    finish: str = ""  # "length" or "content_filter"; by default as the content suggests
    usage: tuple | None = (10, 5)  # input, output, optionally cached tokens, and for Claude cache writes
    delay: float = 0  # seconds before each piece, or once before a reply that is not streamed
    cut_after: int | None = None  # drop the connection after this many pieces
    status: int = 200
    headers: dict = field(default_factory=dict)
    chunks: tuple | None = None  # bytes to send in place of a rendered reply

    def __add__(self, other):
        """One turn that holds both: `say("Checking.") + call("a") + call("b")`."""
        return replace(self, pieces=self.pieces + other.pieces, calls=self.calls + other.calls)


@dataclass
class Hold:
    turn: Turn
    after: int | None
    until: threading.Event
    reached: threading.Event = field(default_factory=threading.Event)
    hung_up: threading.Event = field(default_factory=threading.Event)

    def release(self):
        self.until.set()


def say(text, *, pieces=None, **options):
    """Answer in text. `pieces` is how many parts to stream; by default, one for each word."""
    if pieces is None:
        first, *rest = text.split(" ")
        parts = [first, *(f" {word}" for word in rest)]
    else:
        parts = [text[len(text) * n // pieces : len(text) * (n + 1) // pieces] for n in range(pieces)]
    return Turn(pieces=tuple(filter(None, parts)), **options)


def call(name, arguments=None, /, **keywords):
    """Call a tool with keywords, a dict, or the exact text of the arguments."""
    text = arguments if isinstance(arguments, str) else json.dumps({**(arguments or {}), **keywords})
    return Turn(calls=((name, text),))


def calls(*turns, **options):
    """Several calls in one turn. `options` are fields of `Turn`, such as `usage` and `delay`."""
    return replace(sum(turns, Turn()), **options)


def fail(status, body: Any = "The request failed.", headers=None):
    """An error. Text goes into OpenAI's form; a dict, a list or bytes is sent as it is."""
    if isinstance(body, str):
        body = {"error": {"message": body}}
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    return Turn(
        status=status, headers={"Content-Type": "application/json", **(headers or {})}, chunks=(content,)
    )


def raw(*chunks, content_type="text/event-stream", **options):
    """Send these bytes, each chunk by itself."""
    if len(chunks) == 1 and not isinstance(chunks[0], bytes | str):
        chunks = chunks[0]
    encoded = tuple(chunk.encode() if isinstance(chunk, str) else chunk for chunk in chunks)
    return Turn(headers={"Content-Type": content_type}, chunks=encoded, **options)


def hold(turn=None, *, after=None, until=None):
    """Pause a turn before its headers, or `after` so many pieces, until `.release()` or the event `until`.

    The events `.reached` and `.hung_up` tell that the pause began, and that the client left during it.
    """
    return Hold(turn or say("Done."), after, until or threading.Event())


def sse(*events):
    """Objects, or ready text such as "[DONE]", as the bytes of an event stream."""
    lines = (event if isinstance(event, str) else json.dumps(event) for event in events)
    return "".join(f"data: {line}\n\n" for line in lines).encode()


def render(turn, body, *, responses, messages=False):
    """The chunks of a reply. In a stream there is one for each piece of text and each half of a call."""
    numbered = [(f"c{next(_ids):08}", name, arguments) for name, arguments in turn.calls]
    if messages:
        return claude_turns.render(turn, body, numbered)
    whole, groups = (_responses if responses else _chat)(turn, body, numbered)
    return [sse(*group) for group in groups] if body.get("stream") else [json.dumps(whole).encode()]


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def _chat(turn, body, numbered):
    head = {"id": "chat-1", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
    finish = turn.finish or ("tool_calls" if numbered else "stop")
    usage = {}
    if turn.usage:
        read, written, cached = (*turn.usage, 0)[:3]
        counts = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        usage = {"usage": {**counts, "prompt_tokens_details": {"cached_tokens": cached}}}

    def chunk(finish_reason=None, **delta):
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    thought = {"reasoning_content": turn.reasoning} if turn.reasoning else {}
    message = {"role": "assistant", "content": "".join(turn.pieces) or None, **thought}
    groups = [[chunk(content=piece)] for piece in turn.pieces]
    for index, (key, name, arguments) in enumerate(numbered):
        made = {"id": key, "type": "function", "function": {"name": name, "arguments": arguments}}
        message.setdefault("tool_calls", []).append(made)
        start, rest = _halves(arguments)
        groups.append(
            [chunk(tool_calls=[{**made, "index": index, "function": {"name": name, "arguments": start}}])]
        )
        groups.append([chunk(tool_calls=[{"index": index, "function": {"arguments": rest}}])])
    groups.append([chunk(finish), {**head, "choices": [], **usage}, "[DONE]"])
    groups[0].insert(0, chunk(role="assistant", **thought))
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return {**head, "object": "chat.completion", "choices": [choice], **usage}, groups


def _responses(turn, body, numbered):
    output, groups = [], []

    def event(name, **fields):
        return {"type": f"response.{name}", "output_index": len(output), **fields}

    opening = [{"type": "response.created", "response": {"status": "in_progress", "output": []}}]
    if turn.reasoning:
        opening.append(event("reasoning_summary_text.delta", summary_index=0, delta=turn.reasoning))
        summary = [{"type": "summary_text", "text": turn.reasoning}]
        output.append(
            {"type": "reasoning", "id": f"rs_{next(_ids)}", "summary": summary, "encrypted_content": "sealed"}
        )
    if turn.pieces:
        groups += [[event("output_text.delta", delta=piece)] for piece in turn.pieces]
        content = [{"type": "output_text", "text": "".join(turn.pieces), "annotations": []}]
        phase = "commentary" if numbered else "final_answer"
        item = {
            "type": "message",
            "id": f"msg_{next(_ids)}",
            "role": "assistant",
            "phase": phase,
            "content": content,
        }
        groups[0].insert(0, event("output_item.added", item={**item, "content": []}))
        groups[-1].append(event("output_item.done", item=item))
        output.append(item)
    for key, name, arguments in numbered:
        item = {
            "type": "function_call",
            "id": f"fc_{key}",
            "call_id": key,
            "name": name,
            "arguments": arguments,
        }
        start, rest = (event("function_call_arguments.delta", delta=half) for half in _halves(arguments))
        groups.append([event("output_item.added", item={**item, "arguments": ""}), start])
        groups.append([rest, event("output_item.done", item=item)])
        output.append(item)
    whole = {
        "object": "response",
        "status": "completed",
        "model": body["model"],
        "error": None,
        "output": output,
    }
    if turn.finish:
        reason = "max_output_tokens" if turn.finish == "length" else turn.finish
        whole |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
    if turn.usage:
        read, written, cached = (*turn.usage, 0)[:3]
        whole["usage"] = {
            "input_tokens": read,
            "output_tokens": written,
            "input_tokens_details": {"cached_tokens": cached},
        }
    groups.append([{"type": f"response.{whole['status']}", "response": whole}])
    groups[0][:0] = opening
    return whole, groups
