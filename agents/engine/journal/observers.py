"""How a feature watches runs at work. While none does, this costs next to nothing."""

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from django.db import transaction
from django.dispatch import Signal

from agents.models import Run, Step

run_created = Signal()  # run: a root that is about to be stored, so a receiver may add to its input
step_ended = Signal()  # step: after the commit of its end, which a replay does not repeat
# Each is entered around a worker's turn at a run, and again around a call to a model or a tool.
surroundings: list[Callable[[Run, Step | None], AbstractContextManager[object]]] = []


def tell_ends(steps: Iterable[Step]) -> None:
    if step_ended.receivers:
        for step in steps:
            if step.finished:
                transaction.on_commit(functools.partial(step_ended.send_robust, Step, step=step))


@contextmanager
def around(run: Run, step: Step | None = None) -> Iterator[None]:
    with ExitStack() as stack:
        for surrounding in surroundings:
            stack.enter_context(surrounding(run, step))
        yield
