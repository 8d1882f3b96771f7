"""Puts the run's id on log records. Settings import this, so it must not need the apps."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_run_id = ContextVar("steward_run_id", default="-")


@contextmanager
def working_on(run_id: object) -> Iterator[None]:
    token = _run_id.set(str(run_id))
    try:
        yield
    finally:
        _run_id.reset(token)


def current_run() -> str | None:
    """The id of the root run whose work this is, on a tool's thread too."""
    return None if _run_id.get() == "-" else _run_id.get()


class RunIdFilter(logging.Filter):
    """For a handler: gives every record `run_id`, which is "-" outside a run."""

    def filter(self, record: logging.LogRecord) -> bool:
        vars(record).setdefault("run_id", _run_id.get())
        return True
