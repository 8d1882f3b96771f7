from typing import Any

from django.db.models.signals import pre_delete
from django.dispatch import Signal, receiver

from agents import signals
from agents.engine.worker import chores
from agents.evals import evidence, progress
from agents.models import EvalRun, Run
from agents.services.runs.control import cancel_all

chores.every(5, progress.advance_all)


@receiver(signals.recording)
def _keep_evidence(event: Signal, **arguments: Any) -> None:
    if event is signals.run_finished and arguments["run"].via == "test":
        evidence.record(arguments["run"])


@receiver([signals.run_finished, signals.approval_requested])
def _move_on(run: Run, **_: Any) -> None:
    if run.via == "test" and not run.root_id:
        for suite_id in evidence.results_of(run).values_list("suite", flat=True):
            progress.advance(suite_id)


@receiver(pre_delete, sender=EvalRun)
def _stop_spending(instance: EvalRun, **_: Any) -> None:
    cancel_all(progress.active_runs(instance.pk))
