"""Writes a conversation's messages: the question when a run starts, all the rest when it ends."""

from collections.abc import Sequence
from typing import Any, cast

from django.dispatch import Signal

from agents import hooks, providers
from agents.accounting import estimates
from agents.engine.prompting import attachments, omissions, transcript
from agents.models import Attachment, Message, Run, Step
from agents.models.step import CONVERSATION_EXCHANGE
from tools.plumbing import jsontext, sql

BEGINNING_TOKENS = 200

appended = Signal()  # for hooks: a `message` has joined a conversation between two runs


def question_of(run: Run, last: Message | None, files: Sequence[Attachment]) -> Message:
    """The run's own message, to follow `last`. The run learns its place in the conversation."""
    message: providers.Message = {"role": "user", "content": run.message}
    if files:
        message["attachments"] = [str(file.pk) for file in files]
    row = _row(run, message, last, files, untrusted=run.input.get("untrusted") == "message")
    run.input["place"] = {"position": row.position, "offset": row.offset, "tokens": row.tokens}
    return row


def last_of(conversation_id: Any) -> Message | None:
    return sql.first(Message, conversation=conversation_id, order="-offset")


def append(
    conversation_id: Any, message: providers.Message, run: Run | None = None, **fields: Any
) -> Message:
    """Only while the conversation is locked, and no run has the floor."""
    row = _row(run, message, last_of(conversation_id), (), conversation_id=conversation_id, **fields)
    sql.insert(row)
    hooks.run_during(appended, message=row)
    return row


def add_outcome(run: Run, steps: Sequence[Step]) -> None:
    """What the run's remembered exchanges amount to, closed by its answer."""
    entries = _entries(run, steps)
    if answer := run.answer_or_data:
        closing: providers.Message = {"role": "assistant", "content": answer}
        if entries and entries[-1].message["role"] == "assistant":
            last = entries.pop().message
            if "omitted" in last:
                closing["omitted"] = last["omitted"]
            closing = last if last["content"] == answer else closing
        entries.append(transcript.Entry(closing, None))

    _add(run, steps, entries)


def add_so_far(run: Run, steps: Sequence[Step], pending: dict[str, str]) -> None:
    """The same for a run that steps aside. `pending` stands for the results that it does not have yet."""
    entries = _entries(run, steps)
    for index, (message, step) in reversed(list(enumerate(entries))):
        if message["role"] != "tool":
            break
        if not (step and step.finished):
            entries[index] = transcript.Entry(message | {"content": jsontext.dumps(pending)}, step)
    _add(run, steps, entries)


def _entries(run: Run, steps: Sequence[Step]) -> list[transcript.Entry]:
    entries = transcript.entries(steps, CONVERSATION_EXCHANGE)
    return entries[1:] if entries and entries[0].message["content"] == run.message else entries


def _add(run: Run, steps: Sequence[Step], entries: Sequence[transcript.Entry]) -> None:
    keys = {key for message, _ in entries for key in message.get("attachments", ())}
    files = list(Attachment.objects.filter(pk__in=keys)) if keys else []
    rows = [Message(**run.input["place"])]
    if mark := _mark_for_culprit(run, steps):
        rows = [_set_question_aside(run, mark) or rows[0]]
    for message, step in entries:
        if mark and message["role"] != "assistant":
            message = cast(providers.Message, message | mark)
        if message["content"] and message.get("attachments"):  # the question's row holds its own files
            others = [key for key in message["attachments"] if key not in run.input.get("attachments", ())]
            message = {**message, "attachments": others}
        display: dict[str, Any] = {}
        if step and message["role"] == "tool":
            display = {"tool": step.key, "label": step.label, "status": step.status}
            display |= {} if step.finished else {"position": step.position}
        spoken = step is None or (message["role"] == "assistant" and step.behaviour.is_spoken(step))
        internal = not (spoken or display)
        rows.append(_row(run, message, rows[-1], files, display=display, internal=internal))
    sql.insert_all(Message, rows[1:])


def _mark_for_culprit(run: Run, steps: Sequence[Step]) -> dict[str, Any]:
    """A provider that turned this turn down for what it holds would do so in every later request."""
    sent = [step for step in steps if step.exchange == CONVERSATION_EXCHANGE and "estimate" in step.input]
    if not sent or sent[-1].error_code != run.error_code:
        return {}
    if run.error_code == "refused":
        return {"withheld": True}
    is_most = 2 * run.input["place"]["tokens"] > sent[-1].input["estimate"]
    too_large = run.error_code in ("context_overflow", "request_too_large")
    return {"limit": BEGINNING_TOKENS} if too_large and is_most else {}


def _set_question_aside(run: Run, mark: dict[str, Any]) -> Message | None:
    """People still see it whole."""
    row = sql.first(Message, conversation=run.conversation_id, offset=run.input["place"]["offset"])
    if row:
        row.extra |= mark
        row.tokens = _row(
            run, cast(providers.Message, row.as_sent()), None, list(run.attachments.all())
        ).tokens
        sql.save(row, ["extra", "tokens"])
    if "withheld" in mark:
        run.notices = [*(run.notices or ()), omissions.notice(omissions.TURN_WITHHELD)]
        sql.save(run, ["notices"])
    return row


def _row(
    run: Run | None,
    message: providers.Message,
    last: Message | None,
    files: Sequence[Attachment],
    **fields: Any,
) -> Message:
    as_sent = attachments.expand(message, {str(file.pk): file for file in files}, images="outline")
    return Message(
        **{"conversation_id": run and run.conversation_id} | fields,
        run=run,
        role=message["role"],
        content=message["content"],
        extra={key: value for key, value in message.items() if key not in ("role", "content")},
        position=last.position + 1 if last else 0,
        offset=last.offset + last.tokens if last else 0,
        tokens=estimates.tokens([as_sent]),
    )
