"""`agents.run` and `agents.start`."""

from collections.abc import Sequence
from typing import Any

from django.db.transaction import TransactionManagementError

from agents.definitions.contract import Input
from agents.engine import drive, waiting_in_place
from agents.models import Run
from agents.services.access import Actor
from agents.services.runs.starting import PASSED_ON, RunRequest, create_run, start_run
from tools.plumbing import sql
from tools.plumbing.connections import in_transaction


def run(
    agent: str,
    message: str | Input = "",
    *,
    user: Any,
    conversation: Any = None,
    stateless: bool = False,
    attachments: Sequence[Any] = (),
    data: Any = None,
    untrusted: bool = False,
) -> Run:
    """Run an agent here and now. It returns when the run has ended, or is parked for a person or a retry."""
    if in_transaction():
        raise TransactionManagementError(
            "agents.run cannot be used inside an atomic block, whose rollback would erase the record of what "
            "the agent did. Use agents.start, which begins after the commit."
        )
    request = _request(agent, message, conversation, stateless, attachments, data, untrusted)
    created = create_run(Actor(user), request)
    with waiting_in_place():
        drive(created.pk)
    return sql.first(Run, pk=created.pk) or created


def start(
    agent: str,
    message: str | Input = "",
    *,
    user: Any,
    conversation: Any = None,
    stateless: bool = False,
    attachments: Sequence[Any] = (),
    data: Any = None,
    untrusted: bool = False,
) -> Run:
    """Queue a run for a worker, which takes it once the current transaction has committed."""
    request = _request(agent, message, conversation, stateless, attachments, data, untrusted)
    return start_run(Actor(user), request)


def _request(
    agent: str,
    message: str | Input,
    conversation: Any,
    stateless: bool,
    files: Sequence[Any],
    data: Any,
    untrusted: bool,
) -> RunRequest:
    given = message if isinstance(message, Input) else Input(message)
    return RunRequest(
        agent=getattr(agent, "name", agent),
        message=given.message,
        conversation=conversation,
        stateless=stateless,
        attachments=[*given.attachments, *files],
        data=given.data if data is None else data,
        untrusted=PASSED_ON if untrusted else "",
    )
