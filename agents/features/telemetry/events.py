"""Ties spans and metrics to what the engine announces. A receiver that raises is logged, and harms no run."""

from collections.abc import Callable
from typing import Any

from django.dispatch import Signal

from agents import engine, signals
from agents.features.telemetry import metrics, operations, tracing
from agents.models import Approval, Run, Step


def run_created(run: Run, **_: Any) -> None:
    tracing.join(run)


def run_finished(run: Run, **_: Any) -> None:
    _report(run, operations.of_run(run))


def step_ended(step: Step, **_: Any) -> None:
    for operation in operations.of_step(step):
        _report(step.run, operation)


def approval_decided(run: Run, approval: Approval, **_: Any) -> None:
    _report(run, operations.of_approval(approval))


def _report(run: Run, operation: operations.Operation) -> None:
    metrics.count(operation)
    tracing.send(run, operation)


RECEIVERS: dict[Signal, Callable[..., None]] = {
    engine.observers.run_created: run_created,
    engine.observers.step_ended: step_ended,
    signals.run_finished: run_finished,
    signals.approval_decided: approval_decided,
}


def connect() -> None:
    for signal, receiver in RECEIVERS.items():
        signal.connect(receiver)
    engine.observers.surroundings.append(tracing.inside)
