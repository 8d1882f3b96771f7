"""The messages that a run's steps amount to. Both requests and conversations are made from them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from agents.models import Step
from agents.providers import NOT_RUN, Message
from tools.plumbing import jsontext


class Entry(NamedTuple):
    message: Message
    step: Step | None


def entries(steps: Iterable[Step], thread: int | None) -> Iterator[Entry]:
    """Every call is followed by exactly one result, wherever the run stopped."""
    unanswered: list[str] = []
    for step in steps:
        if step.thread != thread:
            continue
        if step.kind != "llm":
            yield _result(unanswered.pop(0), step)
            continue
        yield from (_result(call_id, None) for call_id in unanswered)
        yield from (Entry(message, step) for message in step.input.get("messages", ()))
        unanswered = []
        if step.status == "succeeded":
            yield Entry(step.output["message"], step)
            unanswered = [call["id"] for call in step.output["message"].get("tool_calls", ())]
    yield from (_result(call_id, None) for call_id in unanswered)


def _result(call_id: str, step: Step | None) -> Entry:
    payload = (step and step.output) or NOT_RUN
    return Entry({"role": "tool", "tool_call_id": call_id, "content": jsontext.dumps(payload)}, step)
