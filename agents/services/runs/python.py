"""`agents.run` and `agents.start`, and their forms for async code."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from asgiref.sync import sync_to_async
from django.db import connections
from django.db.transaction import TransactionManagementError

from agents.definitions.contract import Input
from agents.engine import drive, waiting_in_place
from agents.models import Run
from agents.services.access import Actor
from agents.services.runs.starting import PASSED_ON, RunRequest, create_run, start_run
from tools.plumbing import sql
from tools.plumbing.connections import in_transaction, release_connections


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
    _refuse_a_transaction()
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


async def arun(agent: str, message: str | Input = "", *, user: Any, **options: Any) -> Run:
    """`run` on a thread of its own, so that the caller's queries and other runs need not wait for it."""

    def work() -> Run:
        try:
            return run(agent, message, user=user, **options)
        finally:
            connections.close_all()

    await sync_to_async(_refuse_a_transaction)()
    await sync_to_async(release_connections)()  # or enough waiting views would leave the runs none
    thread = ThreadPoolExecutor(1, "steward-arun")
    try:
        return await asyncio.wrap_future(thread.submit(copy_context().run, work))
    finally:
        thread.shutdown(wait=False)


async def astart(agent: str, message: str | Input = "", *, user: Any, **options: Any) -> Run:
    return await sync_to_async(start)(agent, message, user=user, **options)


def _refuse_a_transaction() -> None:
    if in_transaction():
        raise TransactionManagementError(
            "agents.run cannot be used inside an atomic block, whose rollback would erase the record of what "
            "the agent did. Use agents.start, which begins after the commit."
        )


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
