"""Asking a logged question again."""

from contextlib import ExitStack
from itertools import dropwhile

from django.core.files import File
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from agents import masking
from agents.engine import LoggedHistory, logged_history
from agents.errors import Invalid
from agents.models import Attachment, Message, Run
from agents.services.access import Actor
from agents.services.runs.control import get_run
from agents.services.runs.describing import steps_of
from agents.services.runs.starting import RunRequest, start_run

MAX_HISTORY = 200


def can_repeat(run: Run) -> bool:
    return run.finished and run.purpose == Run.Purpose.ANSWER


def is_replay(run: Run) -> bool:
    return bool((run.root or run).spec.get("replays"))


def not_repeated(run: Run) -> list[str]:
    """What the run was given and a new one would not be."""
    notes = {
        _("Calls, results and data that have been removed from the log are left out."): (
            run.root or run
        ).purged
        or _history(run).purged,
        _("Earlier messages have since been replaced or deleted, and are left out."): lost_messages(run),
    }
    return [note for note, applies in notes.items() if applies]


def run_again(actor: Actor, run_id: object, idempotency_key: str = "") -> Run:
    """The agent as it is now gets the same message, history and files, with the actor's rights.

    The new run joins no conversation, so the person who first asked does not see it.
    """
    run = get_run(actor, run_id)
    if not can_repeat(run):
        raise Invalid("invalid_request", _("Only a finished run of an agent can be run again."))
    recording = (run.root or run).input.get("recording")
    if is_replay(run) and recording is None:
        text = _("The tool results that this run replayed have left the log, so it cannot be run again.")
        raise Invalid("invalid_request", text)
    own, history = actor.owns(run), _history(run).messages
    with ExitStack() as opened:
        request = RunRequest(
            agent=run.agent,
            message=run.message,
            data=run.input.get("data"),
            stateless=True,
            history=history if own else masking.mask_calls(history, masking.sensitive_in(steps_of(run))),
            attachments=[
                file if own else opened.enter_context(_open(file)) for file in run.attachments.all()
            ],
            # Someone else's words would otherwise steer the actor's rights unchecked.
            untrusted=(run.root or run).untrusted or ("" if own else "someone else's message"),
            dry_run=run.dry_run,
            recording=recording,
            idempotency_key=idempotency_key,
            via="admin",
        )
        return start_run(actor, request)


def earlier_rows(run: Run) -> QuerySet[Message]:
    """The messages of its conversation that came before the run's own, as far as they are still there."""
    question = run.messages.order_by("offset").first()  # outlives the run's payloads
    if question:
        return Message.objects.filter(conversation=question.conversation_id, offset__lt=question.offset)
    # An edit has replaced the question, and newer messages may have taken earlier places.
    return Message.objects.filter(conversation=run.conversation_id, run__created_at__lt=run.created_at)


def lost_messages(run: Run) -> bool:
    position = run.input.get("place", {}).get("position")
    return bool(position and earlier_rows(run).count() < position)


def _history(run: Run) -> LoggedHistory:
    if run.conversation_id is None:
        return LoggedHistory(run.input.get("history", []), purged=False)
    recent = reversed(earlier_rows(run).order_by("-offset")[:MAX_HISTORY])
    return logged_history(list(dropwhile(lambda row: row.role != "user", recent)))


def _open(attachment: Attachment) -> "File[bytes]":
    try:
        return File(attachment.file.open("rb"), attachment.name)
    except OSError:
        raise Invalid("file_not_found", _("The file %s is no longer stored.") % attachment.name) from None
