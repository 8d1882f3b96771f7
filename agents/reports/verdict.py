"""Where a fault came from, told from the stable error codes of a run and its steps."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _

from agents.models import Run, Step
from agents.providers.errors import FAULTS


class Source(NamedTuple):
    label: Any
    heading: Any
    advice: Any
    codes: str = ""


SOURCES = {
    "model": Source(
        _("Model"),
        _("The fault came from the model"),
        _("It replied with something that could not be used. Make the prompt clearer, or try another model."),
        "invalid_arguments unknown_tool repeated_call invalid_output max_turns empty_reply bad_tool_call "
        "reply_too_large refused",
    ),
    "provider": Source(
        _("Provider"),
        _("The fault came from the model's provider"),
        _("Its server did not answer properly. If that happens often, give the preset a fallback."),
    ),
    "data": Source(
        _("Data"),
        _("The fault came from the data"),
        _("A tool turned a request down. If its arguments were right, look at the records behind it."),
        "tool_error file_not_found replayed not_recorded invalid_reference",
    ),
    "code": Source(
        _("Code"),
        _("The fault came from the code"),
        _("A tool or an agent broke, or took too long. Show this page to a programmer."),
        "exception timeout write_refused agent_error replay_diverged invalid_response_format worker_crashed",
    ),
    "limit": Source(
        _("Limit"),
        _("A limit was reached"),
        _("Nothing is broken. Ask for less at once, or raise the limit."),
        "budget_exceeded time_limit depth_limit context_overflow request_too_large output_truncated "
        "quota_exceeded message_too_long too_many_files file_too_large",
    ),
    "configuration": Source(
        _("Configuration"),
        _("The fault came from the configuration"),
        _("Check the agent, its preset, provider and tools, and the user's permissions."),
        "provider_auth model_not_found bad_base_url bad_request bad_tools tools_unsupported "
        "images_unsupported preset_not_found tone_not_found price_unknown agent_not_found forbidden "
        "user_inactive tool_not_set_up account_required invalid_workflow",
    ),
    "worker": Source(
        _("Worker"),
        _("A worker stopped during a call"),
        _("That happens in a deploy or a crash."),
        "interrupted abandoned outcome_unknown",
    ),
    "person": Source(
        _("Not approved"),
        _("An action was not approved"),
        _("It was not carried out, and the model was told so."),
        "rejected approval_expired",
    ),
}
_BY_CODE = dict.fromkeys(FAULTS, "provider") | {
    code: name for name, source in SOURCES.items() for code in source.codes.split()
}


class Verdict(NamedTuple):
    level: str  # "failed", "warning" or "succeeded"
    heading: Any
    advice: Any
    faults: Sequence[Step] = ()
    notes: Sequence[Any] = ()


def source_of(record: Run | Step) -> Source | None:
    if record.status not in ("failed", "unknown"):
        return None
    source = _BY_CODE.get(record.error_code, "code")  # only an agent's code makes up other codes
    if source == "model" and isinstance(record, Step) and record.module == "workflow" and not record.child_id:
        source = "configuration"  # no model chose this call
    return SOURCES[source]


def judge(run: Run, steps: Sequence[Step]) -> Verdict | None:
    """`steps` are those of the run and of its children. None while there is nothing to say yet."""
    if not run.finished:
        return None
    faults = [step for step in steps if source_of(step) and not step.child_id]
    notes = list(dict.fromkeys(_notes(steps)))
    if source := source_of(faults[-1] if faults and run.error_code == "step_failed" else run):
        return Verdict("failed", source.heading, source.advice, faults, notes)
    if run.status == "cancelled":
        return Verdict("warning", _("The run was cancelled"), "", faults, notes)
    # A model call that failed was made again, so it did not shape the answer.
    shaping = [step for step in faults if step.behaviour.is_call]
    if shaping and (source := source_of(shaping[-1])):
        heading = _("%s, but the agent still answered") % source.heading
        return Verdict("warning", heading, source.advice, faults, notes)
    if any(step.behaviour.is_call for step in steps):
        advice = _(
            "If the answer is wrong, read the tool results below. Wrong results point to the data; wrong "
            "arguments, or right results misread, to the model and its prompt."
        )
    else:
        advice = _(
            "No tool was called, so a wrong answer comes from the model and its prompt, not from data."
        )
    heading = _("The run succeeded after a retry") if faults else _("No call failed")
    return Verdict("warning" if notes else "succeeded", heading, advice, faults, notes)


def _notes(steps: Sequence[Step]) -> Iterator[Any]:
    for step in steps:
        yield from step.behaviour.notes(step)
        if step.input.get("left_out"):
            yield _("Older messages were left out to fit the context window, so the model did not see them.")
        if step.input.get("must_answer"):
            yield _("The agent ran out of turns, and had to answer with what it had.")
        if step.output.get("truncated") and step.behaviour.is_model_call:
            yield _("A reply was cut off at the preset's output limit.")
        if step.output.get("truncated") and step.output.get("notice"):
            yield _("A tool's result was too long, so the model saw only its beginning.")
        if step.error_code == "dry_run":
            yield _("This was a test, so tools that change something were not executed.")
