"""Reading a Responses reply. Deltas give the text early; the finished items decide the rest."""

from typing import Any

from agents.providers.errors import ProviderError
from agents.providers.messages import Channel, Endpoint, Request
from agents.providers.replies.calls import PartialCall, arguments_text
from agents.providers.replies.classify import classify, is_error
from agents.providers.replies.reader import ReplyReader
from agents.providers.shapes import as_dict, as_dicts, as_text

_CHANNELS: dict[str, Channel] = {
    "response.output_text.delta": "text",
    "response.reasoning_summary_text.delta": "reasoning",
    "response.reasoning_text.delta": "reasoning",
    "response.reasoning.delta": "reasoning",
}
_LAST_EVENTS = ("completed", "done", "incomplete", "failed", "cancelled")


def said_in(items: list[dict[str, Any]]) -> str:
    texts = ("".join(_parts(item, "content", "text")) for item in items if item.get("type") == "message")
    return "\n\n".join(filter(None, texts))


def answer_in(items: list[dict[str, Any]]) -> str:
    """Commentary is no answer. It counts only as the words that introduce a call."""
    answer = said_in([item for item in items if not _is_commentary(item)])
    return answer or (said_in(items) if any(item.get("type") == "function_call" for item in items) else "")


def _is_commentary(item: dict[str, Any]) -> bool:
    return item.get("phase") == "commentary"


def _reasoning_in(items: list[dict[str, Any]]) -> str:
    """With the commentary that the answer leaves out."""
    thoughts = [item for item in items if item.get("type") == "reasoning"]
    texts = [
        text
        for item in thoughts
        for text in _parts(item, "summary", "text") or _parts(item, "content", "text")
    ]
    if answer_in(items) != said_in(items):
        texts.append(said_in([item for item in items if _is_commentary(item)]))
    return "\n\n".join(texts)


def _parts(item: dict[str, Any], field: str, key: str) -> list[str]:
    value = item.get(field)
    parts = [{"text": value}] if isinstance(value, str) else as_dicts(value)
    return [text for part in parts if (text := as_text(part.get(key)))]


class ResponsesReader(ReplyReader):
    def __init__(self, endpoint: Endpoint, request: Request, cap: Any) -> None:
        super().__init__(endpoint, request, cap)
        self._items: dict[Any, dict[str, Any]] = {}
        self._output: list[dict[str, Any]] = []
        self._streamed: dict[Channel, list[str]] = {"text": [], "reasoning": []}
        self._places: dict[Channel, Any] = {}

    def read(self, event: dict[str, Any]) -> None:
        name = as_text(event.get("type"))
        if name in _CHANNELS:
            self._read_delta(_CHANNELS[name], event)
        elif event.get("object") == "response" or "output" in event:
            self._finish(event, "completed")
        elif is_error(event) or name == "response.error":
            raise classify(event)
        elif name.removeprefix("response.") in _LAST_EVENTS:
            self._finish(as_dict(event.get("response")), name.removeprefix("response."))
        elif name in ("response.output_item.added", "response.output_item.done"):
            item = as_dict(event.get("item"))
            self._items[event.get("output_index", item.get("id"))] = item
        elif name.startswith("response.function_call_arguments."):
            item = self._items.get(event.get("output_index", event.get("item_id")), {})
            so_far = as_text(item.get("arguments")) + as_text(event.get("delta"))
            item["arguments"] = event.get("arguments") or so_far
        elif name == "response.refusal.delta":
            self.refusal += as_text(event.get("delta"))
        self.recognised = self.recognised or name.startswith("response.")

    def _read_delta(self, channel: Channel, event: dict[str, Any]) -> None:
        if _is_commentary(self._items.get(event.get("output_index", event.get("item_id")), {})):
            return  # only the whole reply shows where it belongs
        if piece := as_text(event.get("delta")):
            place = (event.get("output_index"), event.get("summary_index"))
            if self._places.get(channel, place) != place:
                piece = "\n\n" + piece
            self._places[channel] = place
            self._streamed[channel].append(piece)
            self.text.add(channel, piece)

    def _finish(self, response: dict[str, Any], status: str) -> None:
        self.recognised = self.over = True
        self.counts.read(response.get("usage"))
        self.counts.note(service_tier=response.get("service_tier"))
        self.model = as_text(response.get("model"))
        if status in ("completed", "done"):
            status = as_text(response.get("status")) or "completed"
        if status == "failed" or is_error(response):
            raise classify(response)
        self.note_reason(as_dict(response.get("incomplete_details")).get("reason") or status)
        self._read_output(as_dicts(response.get("output")))

    def end(self) -> None:
        super().end()
        self._read_output([])

    def _read_output(self, output: list[dict[str, Any]]) -> None:
        # Some gateways leave the last event's output empty.
        self._output = output = output or list(self._items.values())
        wholes: dict[Channel, str] = {"reasoning": _reasoning_in(output), "text": answer_in(output)}
        for channel, whole in wholes.items():
            streamed = "".join(self._streamed[channel])
            if whole.startswith(streamed):
                self.text.add(channel, whole[len(streamed) :])
            if channel == "text" and whole != streamed and whole != said_in(output):
                self.text.restate(whole)  # in case a phase was named only after its text had gone out
        for item in output:
            self.refusal = "".join(_parts(item, "content", "refusal")) or self.refusal
            if item.get("type") == "function_call":
                if item.get("status") == "incomplete":
                    raise ProviderError("output_truncated", "The server marked a tool call as incomplete.")
                pieces = [arguments_text(item.get("arguments"))]
                self.calls.append(
                    PartialCall(
                        id=as_text(item.get("call_id")), name=as_text(item.get("name")), pieces=pieces
                    )
                )

    def native(self, calls: list[PartialCall]) -> dict[str, Any]:
        # Arguments are kept once, in the message's calls.
        items = [{key: value for key, value in item.items() if key != "arguments"} for item in self._output]
        return {"items": items} if items else {}
