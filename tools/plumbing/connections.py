"""Dealing with database connections and transactions on long-lived threads."""

import contextlib

from django.db import InterfaceError, OperationalError, connection, connections

OUTAGES = (OperationalError, InterfaceError)


def in_transaction() -> bool:
    """Whether an atomic block is open, other than the one that wraps a test."""
    return any(not block._from_testcase for block in connection.atomic_blocks)  # type: ignore[attr-defined]


def release_connections() -> None:
    """Call before every wait, so that hundreds of runs can share a small pool."""
    for opened in connections.all(initialized_only=True):
        # An idle SQLite connection takes nothing from anyone, and reopening it is not free.
        if opened.vendor != "sqlite" and not opened.in_atomic_block:
            with contextlib.suppress(*OUTAGES):
                opened.close()
