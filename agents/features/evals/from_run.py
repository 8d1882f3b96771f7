"""Turns a logged run into the beginnings of a case."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from agents import masking
from agents.errors import NotFound
from agents.features.evals import recording
from agents.features.evals.evidence import REFUSED, calls_among, tool_of
from agents.features.evals.models import EvalCase
from agents.features.evals.redaction import masked, secrets_in
from agents.models import Run, Step
from agents.services.access import READ_LOGS, Actor
from agents.services.runs.citations import Said, citations_in
from agents.services.runs.control import get_run
from agents.services.runs.run_again import earlier_rows, lost_messages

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
    steps, rows = recording.steps_below(run), list(earlier_rows(run).order_by("offset"))
    made = list(
        calls_among(Step.objects.filter(run__in={s.run_id for s in steps})).order_by("started_at", "pk")
    )
    earlier = [*run.input.get("history", ()), *(row.as_sent() for row in rows if not row.internal)]
    reads = recording.earlier_reads([row for row in rows if row.role == "user"][-MAX_HISTORY // 2 :])
    sensitive = masking.sensitive_in([*steps, *reads])
    every_call = [(step.key, step.input.get("arguments")) for step in (*made, *reads)]
    every_call += [(c["name"], c["arguments"]) for message in earlier for c in message.get("tool_calls", ())]
    secrets = {text for tool, given in every_call for text in secrets_in(given, sensitive.get(tool, ()))}

    calls = []
    for step in made:
        if step.error_code not in REFUSED:
            given = step.input.get("arguments") if step.kind == "tool" else None
            shown = {
                name: value
                for name, value in (given.items() if isinstance(given, dict) else ())
                if name not in sensitive.get(step.key, ()) and masked(value, secrets) == value
            }
            calls.append({"tool": tool_of(step), "arguments": shown})
    history = [
        {"role": message["role"], "content": message["content"]}
        for message in earlier
        if message["role"] in ("user", "assistant") and message["content"].strip()
    ]
    texts = [masked(message["content"], secrets) for message in history[-MAX_HISTORY:]]
    message = masked(run.message, secrets)
    values = {
        "agent": run.agent,
        "name": _free_name(run.agent, " ".join(message.split())[:80]),
        "message": message,
        "history": [m | {"content": text} for m, text in zip(history[-MAX_HISTORY:], texts, strict=True)],
        "data": masked(run.input.get("data"), secrets),
        "calls": calls,
        "cites": list(dict.fromkeys(each["document"] for each in citations_in(actor, [Said.by_run(run)])[0])),
        "no_tool": not made and run.status == "succeeded",
    }
    if records := recording.can_record(run):
        values["tool_results"] = recording.tool_results(steps, reads, sensitive, secrets)
        values["offered_tools"] = recording.offered_tools(run, steps)
    has_files = run.input.get("attachments") or any(message.get("attachments") for message in earlier)
    notes = {
        _("A case cannot hold attachments. Paste the text that matters into the message."): has_files,
        _("Sensitive values were left out or masked. Put made-up ones in their place."): secrets,
        _("Of the earlier messages only the text is kept, so the agent may repeat their calls."): any(
            message["role"] == "tool" for message in earlier
        ),
        _(
            "The log does not keep this run's tool results, so the case will run live, with the rights of "
            "whoever starts it. Add results below to replay those instead."
        ): not records,
        _("Only the last %d earlier messages are kept.") % MAX_HISTORY: len(history) > MAX_HISTORY,
        _("The log no longer holds the arguments of this run's calls."): any(
            "arguments" not in step.input for step in made
        ),
        _("The log no longer holds this run's message."): not run.message and values["data"] is None,
        _("Earlier messages have since been replaced or deleted."): lost_messages(run),
    }
    answer = masked(run.answer or run.error_message, secrets)
    return Suggestion(values, answer, [note for note, applies in notes.items() if applies])


def _free_name(agent: str, wanted: str) -> str:
    taken = set(EvalCase.objects.filter(agent=agent, name__startswith=wanted).values_list("name", flat=True))
    names = [wanted, *(f"{wanted} ({number})" for number in range(2, len(taken) + 2))]
    return next(name for name in names if name not in taken)
