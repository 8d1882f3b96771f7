"""Dealing with database connections and transactions on long-lived threads."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from django.db import InterfaceError, InternalError, OperationalError, connection, connections

from tools.plumbing.turns import turn

SQLITE_ERROR = 1  # a mistake in the statement, such as a table that does not exist
# PostgreSQL's codes for a statement that is past one of its limits, or whose object is not ready for it.
POSTGRESQL_MISTAKES = ("54", "55000")
# And for a session that it ended because its transaction took too long, as when the server was paused.
POSTGRESQL_SESSION_ENDED = ("25P03", "25P04")


def is_outage(error: BaseException) -> bool:
    """Whether the database failed, and not the statement, so that the same work may succeed later."""
    cause = error.__cause__
    state = getattr(cause, "sqlstate", None) or ""
    if isinstance(error, InternalError):
        return state in POSTGRESQL_SESSION_ENDED
    return (
        isinstance(error, OperationalError | InterfaceError)
        and getattr(cause, "sqlite_errorcode", 0) & 0xFF != SQLITE_ERROR
        and not state.startswith(POSTGRESQL_MISTAKES)
    )


def is_pooled(driver: Any) -> bool:
    """Whether a psycopg connection leads to a pooler, where each transaction may get another session.

    A pooler cannot know that session when it greets its client, so it makes up a process id.
    """
    if "steward_pooled" not in vars(driver):
        [(session,)] = driver.execute("SELECT pg_backend_pid()", prepare=False)
        driver.steward_pooled = session != driver.info.backend_pid
    return driver.steward_pooled


def in_transaction() -> bool:
    """Whether an atomic block is open, other than the one that wraps a test."""
    return any(not block._from_testcase for block in connection.atomic_blocks)  # type: ignore[attr-defined]


def release_connections() -> None:
    """Call before every wait, so that hundreds of runs can share a small pool."""
    for opened in connections.all(initialized_only=True):
        # An idle SQLite connection takes nothing from anyone, and reopening it is not free.
        if opened.vendor != "sqlite" and not opened.in_atomic_block:
            with contextlib.suppress(OperationalError, InterfaceError):
                opened.close()
    turn.get().step_aside()


@contextlib.contextmanager
def connecting_in_turn(
    database: Any, entering: Callable[[], contextlib.AbstractContextManager[None]], leave: Callable[[], None]
) -> Iterator[None]:
    """Meanwhile this thread's `database` connects inside `entering()`, and calls `leave` after each close."""
    connect, close = database.connect, database.close

    def connect_in_turn() -> None:
        with entering():
            connect()

    def close_and_leave() -> None:
        try:
            close()
        finally:
            leave()

    # Django has no signal before it connects. The object is this thread's own.
    database.connect, database.close = connect_in_turn, close_and_leave
    try:
        yield
    finally:
        database.connect, database.close = connect, close
