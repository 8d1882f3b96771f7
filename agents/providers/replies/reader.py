"""A reply while it arrives, and the judgement of how it ended. Each wire format has a subclass."""

import re
import secrets
from abc import ABC, abstractmethod
from typing import Any

from agents.providers.errors import ProviderError
from agents.providers.messages import Endpoint, Message, Reply, Request, ToolCall
from agents.providers.replies.calls import PartialCall, PartialCalls, as_object, make_id
from agents.providers.replies.text import Text
from agents.providers.replies.usage import Counts
from tools.plumbing import jsontext

# Any other reason is a fault.
_ENDINGS = {
    "stop": r"stop(_sequence)?|eos(_token)?|end(_turn)?|completed?|(tool|function)_(calls?|use)",
    "length": r"length|model_length|max_(output_)?tokens|model_context_window_exceeded"
    r"|max_messages|reasoning_deadline_exceeded|steered",
    "refused": r"content_filter.*|refusal|(image_)?safety|recitation|prohibited_content|blocklist|spii"
    r"|sensitive|guardrail_intervened|\w+_policy(_violation)?",
    "bad_tool_call": r".*(malformed_function_call|unexpected_tool_call)",
}


class ReplyReader(ABC):
    def __init__(self, endpoint: Endpoint, request: Request, cap: Any) -> None:
        self._origin = endpoint.origin
        self._cap = cap if isinstance(cap, int) and cap > 0 else None
        self.body: dict[str, Any] = {}  # of the request, as it was sent
        self.text = Text()
        self.calls = PartialCalls({tool["function"]["name"] for tool in request.tools})
        self.counts = Counts()
        self.model = ""
        self.refusal = ""
        self.reason = ""
        self.recognised = False  # something came that belongs to this wire format
        self.ended = False  # the server marked the end, with or without a reason
        self.over = False  # nothing more is to be read

    @abstractmethod
    def read(self, event: dict[str, Any]) -> None: ...

    def native(self, calls: list[PartialCall]) -> dict[str, Any]:
        """What its origin wants back with this message."""
        return {}

    def end(self) -> None:
        """The stream said `[DONE]`."""
        self.ended = self.over = True

    def note_reason(self, reason: Any) -> None:
        reason = str(reason or "").strip().lower()
        # A later `stop` does not undo an earlier `length`.
        if reason not in ("", "null", "none") and self._ending() in ("", "stop"):
            self.reason = reason

    def _ending(self) -> str:
        endings = (ending for ending, pattern in _ENDINGS.items() if re.fullmatch(pattern, self.reason))
        return self.reason and next(endings, "provider_unavailable")

    def reply(self) -> Reply:
        self.text.close()
        calls = [call for call in self.calls if call.name.strip()]
        message: Message = {"role": "assistant", "content": self.text["text"], "origin": self._origin}
        if calls:
            message["tool_calls"] = self._tool_calls(calls)
        self._judge(message)
        if reasoning := self.text["reasoning"]:
            message["reasoning"] = reasoning
        if native := self.native(calls):
            jsontext.check_depth(native)
            message["native"] = jsontext.plain(native)
        usage = self.counts.usage
        model = usage.deployed_model or jsontext.clean_text(self.model)[:200]
        return Reply(message, usage, model, truncated=self._ending() == "length")

    def _judge(self, message: Message) -> None:
        ending, calls = self._ending(), message.get("tool_calls", [])
        said = f"Finish reason: {self.reason or 'none'}."
        if self.refusal.strip() or ending == "refused":
            raise ProviderError("refused", f"{said} {self.refusal}".strip(), billable=True)
        if ending not in ("", "stop", "length"):
            raise ProviderError(ending, said, billable=True)
        if not ending and not self.ended:
            raise ProviderError("stream_cut", "The reply ended with no finish reason and no end mark.")
        # Some servers report a cut call as an ordinary one, so the count of tokens is asked too.
        at_cap = ending == "length" or (self._cap is not None and self.counts.get("output", 0) >= self._cap)
        if at_cap and (self.calls or not message["content"]):
            raise ProviderError("output_truncated", f"The output cap came before a whole reply. {said}")
        if not ending and any(as_object(call["arguments"]) is None for call in calls):
            raise ProviderError("stream_cut", "The reply ended in the middle of a tool call.")
        if not calls and not message["content"]:
            if self.calls:
                raise ProviderError("bad_tool_call", "The model made a call that names no tool.")
            raise ProviderError("empty_reply", f"The reply holds neither text nor a call. {said}")

    def _tool_calls(self, calls: list[PartialCall]) -> list[ToolCall]:
        made: dict[str, ToolCall] = {}
        for call in calls:
            name, key = jsontext.clean_text(call.name).strip(), jsontext.clean_text(call.id)
            if not key.strip() or key in made:
                key = make_id(secrets.token_hex())
            made[key] = {"id": key, "name": name, "arguments": call.arguments}
        return list(made.values())
