from typing import Any

from django.db.models import Q
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from agents import hooks, signals
from agents.feature import Feature, Link
from agents.features.evals import evidence, progress
from agents.features.evals.models import EvalCase, EvalResult, EvalRun
from agents.links import link_if
from agents.models import Run
from agents.services.configuration.references import AGENT, PRESET, TOOL, Reference, agent_settings
from agents.services.runs.control import cancel_all
from agents.services.runs.run_again import can_repeat
from agents.transfer.sections import Section

hooks.during(signals.run_finished, when=lambda run: run.via == "test")(evidence.record)


@hooks.after(signals.run_finished)
@hooks.after(signals.approval_requested)
def move_on(run: Run, **arguments: Any) -> None:
    if run.via == "test" and not run.root_id:
        for suite_id in evidence.results_of(run).values_list("suite", flat=True):
            progress.advance(suite_id)


@receiver(pre_delete, sender=EvalRun)
def stop_spending(instance: EvalRun, **arguments: Any) -> None:
    cancel_all(progress.active_runs(instance.pk))


def _save_as_test(request: HttpRequest, run: Run) -> Link:
    address = link_if(request, ["add_evalcase"], "admin:steward_evalcase_from_run", run.pk)
    return _("Save as test"), address if can_repeat(run) else ""


def _start_page(request: HttpRequest, agent: str, version: str) -> str:
    return link_if(request, ["add_evalrun"], "admin:steward_evalrun_add", agent=agent, version=version)


def _tool_names(model: Any, key: str, column: str, **more: Any) -> list[Reference]:
    """A delegate is among the tools, as `ask_NAME`."""
    return [
        Reference(model, key, TOOL, within=column, **more),
        Reference(model, key, AGENT, within=column, prefix="ask_", **more),
    ]


feature = Feature(
    index={
        "agents": {
            "EvalCase": _("Questions, with what a good answer must do."),
            "EvalRun": _("How agents did on those questions."),
        }
    },
    links={
        "run": _save_as_test,
        "agent": lambda request, name: (_("Run tests"), _start_page(request, name, "published")),
        "draft": lambda request, name: (_("Run tests on the draft"), _start_page(request, name, "draft")),
    },
    commands={"eval": "agents.features.evals.command"},
    sections=[Section("tests", EvalCase, ("agent", "name"))],
    references=[
        Reference(EvalCase, "agent", AGENT),
        *_tool_names(EvalCase, "tool", "calls"),
        *_tool_names(EvalCase, "tool", "tool_results"),
        *_tool_names(EvalCase, "", "offered_tools"),
        *_tool_names(EvalRun, "*.tools", "recordings", rows=Q(finished_at=None)),
        *_tool_names(EvalRun, "*.results.tool", "recordings", rows=Q(finished_at=None)),
        Reference(
            EvalResult, "calls.tool", TOOL, within="expected", rows=Q(status__in=("pending", "running"))
        ),
        Reference(EvalRun, "preset", PRESET, rows=Q(finished_at=None)),
        Reference(EvalRun, "judge_preset", PRESET, rows=Q(finished_at=None)),
        *agent_settings(EvalRun, "spec", rows=Q(finished_at=None)),
    ],
    origins=["test"],
    chores={progress.advance_all: 5},
)
