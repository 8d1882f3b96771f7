"""Reading a Messages reply: numbered blocks, each opened whole or empty and then added to."""

from collections import defaultdict
from typing import Any

from agents.providers.errors import ProviderError
from agents.providers.messages import Channel, Endpoint, Reply, Request
from agents.providers.replies.calls import PartialCall, arguments_text
from agents.providers.replies.classify import classify, is_error
from agents.providers.replies.reader import ReplyReader
from agents.providers.shapes import as_dict, as_dicts, as_text
from agents.providers.wires.anthropic import thinking

# An error within a stream has no status, but its type stands for one.
_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "api_error": 500,
    "timeout_error": 504,
    "overloaded_error": 529,
}
_FIELDS = {"text": ("text",), "thinking": ("thinking", "signature"), "redacted_thinking": ("data",)}
_CHANNELS: dict[str, Channel] = {"text": "text", "thinking": "reasoning"}


class _Block:
    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.pieces: dict[str, list[str]] = defaultdict(list)
        self.call = PartialCall()

    def whole(self) -> dict[str, Any]:
        return {
            "type": self.kind,
            **{name: "".join(self.pieces[name]) for name in _FIELDS.get(self.kind, ())},
        }


class MessagesReader(ReplyReader):
    def __init__(self, endpoint: Endpoint, request: Request, cap: Any) -> None:
        super().__init__(endpoint, request, cap)
        self.counts.cache_is_apart = True
        self._blocks: dict[str, _Block] = {}
        self._speakers: dict[Channel, _Block] = {}  # which block last added to each channel

    def read(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "content_block_delta":
                self._add(event)
            case "content_block_start":
                self._open(event.get("index"), as_dict(event.get("content_block")))
            case "message_start":
                message = as_dict(event.get("message"))
                # Its count of output is a placeholder, which would stand if the stream broke off.
                self._begin({**message, "usage": {**as_dict(message.get("usage")), "output_tokens": None}})
            case "message_delta":
                self._count(event.get("usage"))
                self._stop(as_dict(event.get("delta")))
            case "message_stop":
                self.end()
            case "message":
                self._begin(event)
                self._stop(event)
                self.end()
            case _ if is_error(event):
                raise self._failure(event)

    def _begin(self, message: dict[str, Any]) -> None:
        self.recognised = True
        self.model = as_text(message.get("model"))
        self._count(message.get("usage"))
        for index, block in enumerate(as_dicts(message.get("content"))):
            self._open(index, block)

    def _count(self, usage: Any) -> None:
        self.counts.read(usage)
        self.counts.note(**{name: as_dict(usage).get(name) for name in ("service_tier", "speed")})

    def _open(self, index: Any, start: dict[str, Any]) -> None:
        self._blocks[str(index)] = block = _Block(as_text(start.get("type")))
        if block.kind == "tool_use":
            block.call.id, block.call.name = as_text(start.get("id")), as_text(start.get("name"))
            block.call.pieces += [arguments_text(start["input"])] if start.get("input") else []
            self.calls.append(block.call)
        self._extend(block, start)

    def _add(self, event: dict[str, Any]) -> None:
        if (block := self._blocks.get(str(event.get("index")))) is None:
            raise ProviderError("stream_cut", "A piece belongs to a block that was never opened.")
        delta = as_dict(event.get("delta"))
        if piece := as_text(delta.get("partial_json")):
            block.pieces["input"].append(piece)
        else:
            self._extend(block, delta)

    def _extend(self, block: _Block, given: dict[str, Any]) -> None:
        for name in _FIELDS.get(block.kind, ()):
            if piece := as_text(given.get(name)):
                block.pieces[name].append(piece)
                if channel := _CHANNELS.get(name):
                    is_new_paragraph = self._speakers.get(channel, block) is not block
                    self._speakers[channel] = block
                    self.text.add(channel, "\n\n" * is_new_paragraph + piece)

    def _stop(self, ending: dict[str, Any]) -> None:
        reason = ending.get("stop_reason")
        if reason == "schema_enforcement_failed":
            raise ProviderError("bad_reply", "The output did not match its schema.")
        if reason == "refusal":
            details = as_dict(ending.get("stop_details"))
            self.refusal = " ".join(as_text(details.get(name)) for name in ("category", "explanation"))
        self.note_reason(reason)

    def _failure(self, event: dict[str, Any]) -> ProviderError:
        error = as_dict(event.get("error"))
        error = as_dict(error.get("error")) or error
        if not self._blocks:
            self.counts.clear()  # turned away after the stream had opened, which costs nothing
        return classify(event, _STATUSES.get(as_text(error.get("type"))))

    def reply(self) -> Reply:
        # Joined here, since the guesses that mend other servers' pieces could only do harm.
        for block in self._blocks.values():
            if pieces := block.pieces.get("input"):
                block.call.pieces = ["".join(pieces)]
        return super().reply()

    def native(self, calls: list[PartialCall]) -> dict[str, Any]:
        return thinking.to_keep([block.whole() for block in self._blocks.values()], self.body)
