"""A run's journal as a list of things to tell a listener. The list only ever grows at its end."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from agents.models import Approval, Run, Step
from agents.services.access import Actor
from agents.services.runs.describing import describe_approval


class Item(NamedTuple):
    type: str
    data: dict[str, Any]


def timeline(
    actor: Actor, run: Run, steps: Sequence[Step], approvals: Sequence[Approval]
) -> list[Item | Step]:
    """Events that are ready to send, and the model calls whose text goes out piece by piece."""
    items: list[Item | Step] = []
    details = actor.sees_details(run)
    for _, grouped in groupby(steps, key=lambda step: step.input.get("batch", step.position)):
        batch = list(grouped)
        items += [step for step in batch if step.behaviour.is_spoken(step)]
        items += [Item(*event) for step in batch for event in step.behaviour.opening_events(step, details)]
        for step in batch:
            asked = [approval for approval in approvals if approval.position == step.position]
            items += [Item("approval", describe_approval(actor, approval)) for approval in asked]
            if not step.finished:
                return items
            items += [Item(*event) for event in step.behaviour.closing_events(step, details)]
    if run.status == "succeeded":
        items += _answer(run, items[-1] if items else None)
    return items


def _answer(run: Run, last: Item | Step | None) -> Iterator[Item]:
    """A code agent's answer, or structured output, need not be what the model said last."""
    said = last.output["message"]["content"] if isinstance(last, Step) and last.status == "succeeded" else ""
    if said != run.answer:
        if said:
            yield Item("reset", {})
        if run.answer:
            yield Item("text", {"text": run.answer})
