"""Turns a logged run into the beginnings of a case."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Q
from django.utils.translation import gettext as _

from agents import masking
from agents.errors import NotFound
from agents.features.evals.evidence import REFUSED, calls_among, tool_of
from agents.features.evals.models import EvalCase
from agents.models import Message, Run, Step
from agents.services.access import READ_LOGS, Actor
from agents.services.runs.control import get_run
from tools.plumbing import jsontext

MAX_HISTORY = 40


@dataclass(frozen=True)
class Suggestion:
    values: dict[str, Any]  # of an `EvalCase`
    answer: str
    notes: list[str]  # on what could not be carried over


def suggest_case(actor: Actor, run_id: object) -> Suggestion:
    actor.require(READ_LOGS, "logs")
    run = get_run(actor, run_id)
    if run.purpose == Run.Purpose.TOOL:  # its data is the tool's arguments, sensitive ones too
        raise NotFound("agent_not_found", _("This run called a tool directly, so there is no agent to test."))
    steps = Step.objects.filter(Q(run=run) | Q(run__root=run) | Q(run__parent=run)).order_by(
        "started_at", "pk"
    )
    made, earlier = list(calls_among(steps)), _earlier_messages(run)
    sensitive = masking.sensitive_in(steps.prefetch_related("prompt"))
    every_call = [(step.key, step.input.get("arguments")) for step in made]
    every_call += [(c["name"], c["arguments"]) for message in earlier for c in message.get("tool_calls", ())]
    secrets = {text for tool, given in every_call for text in _secrets(given, sensitive.get(tool, ()))}

    calls = []
    for step in made:
        if step.error_code not in REFUSED:
            given = step.input.get("arguments") if step.kind == "tool" else None
            shown = {
                name: value
                for name, value in (given.items() if isinstance(given, dict) else ())
                if name not in sensitive.get(step.key, ()) and _masked(value, secrets) == value
            }
            calls.append({"tool": tool_of(step), "arguments": shown})
    history = [
        {"role": message["role"], "content": message["content"]}
        for message in earlier
        if message["role"] in ("user", "assistant") and message["content"].strip()
    ]
    texts = [_masked(message["content"], secrets) for message in history[-MAX_HISTORY:]]
    message = _masked(run.message, secrets)
    values = {
        "agent": run.agent,
        "name": _free_name(run.agent, " ".join(message.split())[:80]),
        "message": message,
        "history": [m | {"content": text} for m, text in zip(history[-MAX_HISTORY:], texts, strict=True)],
        "data": _masked(run.input.get("data"), secrets),
        "calls": calls,
        "no_tool": not made and run.status == "succeeded",
    }
    has_files = run.input.get("attachments") or any(message.get("attachments") for message in earlier)
    notes = {
        _("A case cannot hold attachments. Paste the text that matters into the message."): has_files,
        _("Sensitive values were left out or masked. Put made-up ones in their place."): secrets,
        _("Of the earlier messages only the text is kept, not tool calls and their results."): any(
            message["role"] == "tool" for message in earlier
        ),
        _("Only the last %d earlier messages are kept.") % MAX_HISTORY: len(history) > MAX_HISTORY,
        _("The log no longer holds the arguments of this run's calls."): any(
            "arguments" not in step.input for step in made
        ),
        _("The log no longer holds this run's message."): not run.message and values["data"] is None,
        _("The earlier messages have been deleted."): not earlier
        and run.input.get("place", {}).get("offset"),
    }
    answer = _masked(run.answer or run.error_message, secrets)
    return Suggestion(values, answer, [note for note, applies in notes.items() if applies])


def _earlier_messages(run: Run) -> list[dict[str, Any]]:
    if not (run.conversation_id and "place" in run.input):
        return list(run.input.get("history", ()))
    rows = Message.objects.filter(
        conversation=run.conversation_id, offset__lt=run.input["place"]["offset"], internal=False
    )
    return [row.as_sent() for row in rows.order_by("offset")]


def _secrets(arguments: Any, names: Iterable[str]) -> Iterator[str]:
    if isinstance(arguments, str):
        with contextlib.suppress(ValueError):
            arguments = jsontext.parse(arguments)
    pending = [arguments.get(name) for name in names] if isinstance(arguments, dict) else []
    while pending:
        value = pending.pop()
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
        elif not isinstance(value, bool | None) and str(value).strip():
            yield str(value)


def _masked(value: Any, secrets: set[str]) -> Any:
    """The model usually has a sensitive value from the person's own words."""
    if isinstance(value, dict):
        return {key: _masked(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, secrets) for item in value]
    if isinstance(value, str) and secrets:
        return re.sub("|".join(map(re.escape, sorted(secrets, key=len, reverse=True))), masking.MASK, value)
    return masking.MASK if str(value) in secrets else value


def _free_name(agent: str, wanted: str) -> str:
    taken = set(EvalCase.objects.filter(agent=agent, name__startswith=wanted).values_list("name", flat=True))
    names = [wanted, *(f"{wanted} ({number})" for number in range(2, len(taken) + 2))]
    return next(name for name in names if name not in taken)
