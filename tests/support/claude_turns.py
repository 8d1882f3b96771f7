"""How the test server answers in Anthropic's Messages format."""

import json

from tests.support.claude_rules import blocks_of, sign

_STOPS = {"length": "max_tokens", "content_filter": "refusal"}


def events(*sent):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in sent).encode()


def error(kind, message, **more):
    return {"type": "error", "error": {"type": kind, "message": message, **more}, "request_id": "req_1"}


def render(turn, body, numbered):
    """The chunks of a reply, divided as in the other formats."""
    content, groups = [], []

    def block(whole, empty, *deltas):
        at = {"index": len(content)}
        content.append(whole)
        made = [[{"type": "content_block_delta", **at, "delta": delta}] for delta in deltas]
        made[0].insert(0, {"type": "content_block_start", **at, "content_block": {**whole, **empty}})
        made[-1].append({"type": "content_block_stop", **at})
        return made

    read, written, cached, stored = (*(turn.usage or (0, 0)), 0, 0)[:4]
    usage = {"input_tokens": read - cached - stored, "output_tokens": written}
    usage |= {"cache_read_input_tokens": cached, "cache_creation_input_tokens": stored}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"]}
    begun = {**head, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": min(written, 1)}}
    opening = [{"type": "message_start", "message": begun}, {"type": "ping"}]
    if turn.reasoning:
        signature = sign(body, body["messages"], turn.reasoning)
        for group in block(
            {"type": "thinking", "thinking": turn.reasoning, "signature": signature},
            {"thinking": "", "signature": ""},
            {"type": "thinking_delta", "thinking": turn.reasoning},
            {"type": "signature_delta", "signature": signature},
        ):
            opening += group
    if turn.pieces:
        deltas = ({"type": "text_delta", "text": piece} for piece in turn.pieces)
        groups += block({"type": "text", "text": "".join(turn.pieces)}, {"text": ""}, *deltas)
    for key, name, arguments in numbered:
        halves = arguments[: len(arguments) // 2], arguments[len(arguments) // 2 :]
        whole = {"type": "tool_use", "id": f"toolu_{key}", "name": name}
        whole["input"] = {} if body.get("stream") else json.loads(arguments)
        groups += block(whole, {}, *({"type": "input_json_delta", "partial_json": half} for half in halves))
    stop = {"stop_reason": _STOPS.get(turn.finish, turn.finish) or ("tool_use" if numbered else "end_turn")}
    ending = {"type": "message_delta", "delta": stop, "usage": {"output_tokens": written}}
    groups.append([ending, {"type": "message_stop"}])
    groups[0][:0] = opening
    whole = {**head, "content": content, **stop, "usage": usage}
    return [events(*group) for group in groups] if body.get("stream") else [json.dumps(whole).encode()]


class PromptCache:
    """Anthropic's cache. A mark stores all up to it, and finds what was stored up to 20 blocks before it."""

    def __init__(self):
        self._stored = set()

    def usage(self, body, output=50):
        """For `Turn.usage`, at four characters a token."""
        blocks = [*body.get("tools", ()), *blocks_of(body.get("system", []))]
        fixed = len(blocks)
        blocks += [block for message in body["messages"] for block in blocks_of(message["content"])]
        prefixes, text = [], ""
        for place, block in enumerate(blocks):
            text += json.dumps(body.get("tool_choice")) * (place == fixed)
            prefixes.append(text := text + json.dumps({**block, "cache_control": None}, sort_keys=True))
        marks = [place for place, block in enumerate(blocks) if "cache_control" in block]
        found = {prefix for mark in marks for prefix in prefixes[max(mark - 19, 0) : mark + 1]} & self._stored
        self._stored |= {prefixes[mark] for mark in marks}
        cached = max(map(len, found), default=0) // 4
        return len(text) // 4, output, cached, len(prefixes[marks[-1]]) // 4 - cached if marks else 0
