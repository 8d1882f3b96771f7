"""Asking a logged question again."""

from contextlib import ExitStack
from itertools import dropwhile
from typing import Any

from django.core.files import File
from django.utils.translation import gettext as _

from agents import masking
from agents.errors import Invalid
from agents.models import Attachment, Message, Run
from agents.services.access import Actor
from agents.services.runs.control import get_run
from agents.services.runs.describing import steps_of
from agents.services.runs.starting import RunRequest, start_run

MAX_HISTORY = 200


def can_repeat(run: Run) -> bool:
    return run.finished and run.purpose == Run.Purpose.ANSWER


def run_again(actor: Actor, run_id: object, idempotency_key: str = "") -> Run:
    """The agent as it is now gets the same message, history and files, with the actor's rights.

    The new run joins no conversation, so the person who first asked does not see it.
    """
    run = get_run(actor, run_id)
    if not can_repeat(run):
        raise Invalid("invalid_request", _("Only a finished run of an agent can be run again."))
    own, history = actor.owns(run), _history(run)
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
            idempotency_key=idempotency_key,
            via="admin",
        )
        return start_run(actor, request)


def _history(run: Run) -> list[Any]:
    question = run.messages.order_by("offset").first()  # outlives the run's payloads
    if question is None:
        return run.input.get("history", [])
    rows = Message.objects.filter(conversation=question.conversation_id, offset__lt=question.offset)
    recent = reversed(rows.order_by("-offset")[:MAX_HISTORY])
    whole_turns = dropwhile(lambda row: row.role != "user", recent)
    return [row.as_sent() for row in whole_turns]


def _open(attachment: Attachment) -> "File[bytes]":
    try:
        return File(attachment.file.open("rb"), attachment.name)
    except OSError:
        raise Invalid("file_not_found", _("The file %s is no longer stored.") % attachment.name) from None
