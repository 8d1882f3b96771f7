"""Reading a Chat Completions reply. A whole reply is read as a stream of one chunk."""

from typing import Any

from agents.providers.messages import Endpoint, Request
from agents.providers.replies.calls import PartialCall
from agents.providers.replies.classify import classify, is_error
from agents.providers.replies.reader import ReplyReader
from agents.providers.shapes import as_dict, as_dicts, as_text

_EVENT_NEWS = ("usage", "x_groq", "error", "type")
_CHOICE_NEWS = ("index", "finish_reason", "usage", "error")


class ChatReader(ReplyReader):
    def __init__(self, endpoint: Endpoint, request: Request, cap: Any) -> None:
        super().__init__(endpoint, request, cap)
        self._indexes: dict[str, bool] = {}  # of choices, and whether each belongs to the answer
        self._has_text = False
        self._has_call_deltas = False
        self._native: dict[str, Any] = {}

    def read(self, event: dict[str, Any]) -> None:
        self.model = as_text(event.get("model")) or self.model
        if self._has_text and self._indexes.get("0") and (piece := _only_text(event)):
            self.text.add("text", piece)
            return
        groq = as_dict(event.get("x_groq"))
        self.counts.read(event.get("usage") or groq.get("usage"))
        self.counts.note(service_tier=event.get("service_tier"))
        if is_error(event) or groq.get("error"):
            raise classify([event, groq])
        if "choices" in event:
            self.recognised = True
            self.ended = self.ended or (event.get("object") == "chat.completion" and not event["choices"])
        elif self.recognised and "type" not in event and as_text(event.get("message") or event.get("detail")):
            raise classify(event)  # an error that does not call itself one
        for position, choice in enumerate(as_dicts(event.get("choices"))):
            if self._belongs(choice, position):
                self._read_choice(choice)

    def _belongs(self, choice: dict[str, Any], position: int) -> bool:
        """Gateways may number the parts of one answer as choices. An alternative answer starts afresh."""
        index = str(choice.get("index") or 0)
        if index not in self._indexes:
            afresh = position > 0 or as_dict(choice.get("delta")).get("role")
            self._indexes[index] = not (self._indexes and afresh)
        return self._indexes[index]

    def _read_choice(self, choice: dict[str, Any]) -> None:
        if choice.get("error") and is_error(choice):
            raise classify(choice)
        delta, message = as_dict(choice.get("delta")), as_dict(choice.get("message"))
        if message and not any(delta.values()):
            # After deltas, a whole message only repeats them.
            self._read_text({} if self._has_text else message)
            self._read_calls({} if self._has_call_deltas else message, whole=True)
            self.ended = self.ended or "delta" not in choice
        else:
            self._read_text(delta or {"content": choice.get("text")})
            self._read_calls(delta, whole=False)
        self.counts.read(choice.get("usage"))
        if reason := choice.get("finish_reason"):
            self.note_reason(reason)
            # OpenRouter reports some of its vendors' faults as `stop`.
            if as_text(choice.get("native_finish_reason")).lower() in ("malformed_function_call", "refusal"):
                self.note_reason(choice["native_finish_reason"])

    def _read_text(self, part: dict[str, Any]) -> None:
        content = part.get("content")
        self._read_reasoning(part)
        self._has_text = self._has_text or bool(content)
        if isinstance(content, str):
            self.text.add("text", content)
            return
        for block in content if isinstance(content, list) else [content]:
            match as_dict(block).get("type"):
                case "thinking" | "reasoning":
                    self._think("content", _flatten(block))
                case "refusal":
                    self.refusal += as_text(as_dict(block).get("refusal"))
                case _:
                    self.text.add("text", _flatten(block))

    def _read_reasoning(self, part: dict[str, Any]) -> None:
        details = as_dicts(part.get("reasoning_details"))
        for detail in details:
            self._merge_detail(detail)
        # Servers that fill several of these put the same words in each.
        for field in ("reasoning_content", "reasoning", "reasoning_text", "thinking", "reasoning_details"):
            if part.get(field) and (thought := _flatten(part[field])):
                self._think(field, thought)
                break
        if isinstance(part.get("reasoning_content"), str):
            self._native.setdefault("reasoning_field", "reasoning_content")  # wanted back even if empty
        if part.get("extra_content"):
            self._native["extra_content"] = part["extra_content"]
        self.refusal += as_text(part.get("refusal"))

    def _think(self, field: str, thought: str) -> None:
        self._native["reasoning_field"] = field
        self.text.add("reasoning", thought)

    def _merge_detail(self, detail: dict[str, Any]) -> None:
        details = self._native.setdefault("reasoning_details", [])
        same = [
            known for known in details if all(known.get(key) == detail.get(key) for key in ("type", "index"))
        ]
        # An encrypted block is whole as it comes, and a signature closes its block.
        if (
            not same
            or (same[-1].get("data") and detail.get("data"))
            or (same[-1].get("signature") and detail.get("text"))
        ):
            details.append(dict(detail))
            return
        for key, value in detail.items():
            if key in ("text", "summary"):
                same[-1][key] = as_text(same[-1].get(key)) + as_text(value)
            elif value:
                same[-1][key] = value

    def _read_calls(self, part: dict[str, Any], *, whole: bool) -> None:
        for fragment in as_dicts(part.get("tool_calls") or part.get("function_call")):
            self.calls.add(fragment, whole=whole)
            self._has_call_deltas = self._has_call_deltas or not whole

    def native(self, calls: list[PartialCall]) -> dict[str, Any]:
        extras = [call.extra for call in calls]
        return {**self._native, "call_extras": extras} if any(extras) else self._native


def _only_text(event: dict[str, Any]) -> str:
    """The piece of the answer in a chunk that says nothing else, as nearly all do."""
    try:
        [choice] = event["choices"]
        delta = choice["delta"]
        if any(map(event.get, _EVENT_NEWS)) or any(map(choice.get, _CHOICE_NEWS)):
            return ""
        return as_text(delta["content"]) if len(delta) == 1 and event.get("object") != "error" else ""
    except (LookupError, TypeError, ValueError):
        return ""


def _flatten(value: Any) -> str:
    """The words in a string, a block, or a list of either."""
    if isinstance(value, list):
        return "".join(map(_flatten, value))
    if isinstance(value, dict):
        return _flatten(value.get("text") or value.get("thinking") or value.get("summary"))
    return as_text(value)
