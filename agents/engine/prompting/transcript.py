"""The messages that a run's steps amount to. Both requests and conversations are made from them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agents.models import Step
from agents.providers import NOT_RUN, Message
from tools.plumbing import jsontext


class Entry(NamedTuple):
    message: Message
    step: Step | None


class Transcript:
    """Every call is followed by exactly one result, wherever the run stopped."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._unanswered: list[str] = []

    def add(self, step: Step | None, messages: Sequence[Message]) -> None:
        self.entries += [_result(call_id, None) for call_id in self._unanswered]
        self.entries += [Entry(message, step) for message in messages]
        self._unanswered = [call["id"] for last in messages[-1:] for call in last.get("tool_calls", ())]

    def answer_call(self, step: Step) -> None:
        self.entries.append(_result(self._unanswered.pop(0), step))


def entries(steps: Iterable[Step], exchange: int | None) -> list[Entry]:
    transcript = Transcript()
    for step in steps:
        if step.exchange == exchange:
            step.behaviour.transcribe(step, transcript)
    transcript.add(None, [])
    return transcript.entries


def _result(call_id: str, step: Step | None) -> Entry:
    payload = (step and step.output) or NOT_RUN
    return Entry({"role": "tool", "tool_call_id": call_id, "content": jsontext.dumps(payload)}, step)
