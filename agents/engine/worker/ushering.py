"""Takes the runs that are called up from a provider's line, or given the floor, to a worker."""

from typing import Any

from agents.engine.journal import floor
from agents.engine.steps import line
from agents.engine.worker import chores
from agents.engine.worker.dispatch import dispatch
from agents.models.run import RunId


def _hand_over(run_id: RunId, **_: Any) -> None:
    dispatch(run_id)


def connect() -> None:
    line.called_up.connect(_hand_over)
    chores.every(0.5, line.call_up_everywhere)
    floor.given.connect(_hand_over)
    chores.every(5, floor.advance_everywhere)
