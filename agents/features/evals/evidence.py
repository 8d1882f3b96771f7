"""Copies what a result needs from a run as that run ends, before anything can empty its log."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import Q, QuerySet

from agents import masking
from agents.engine import LOADER, NOT_RECORDED
from agents.features.evals.checks import fits
from agents.features.evals.models import EvalResult
from agents.features.evals.redaction import masked, secrets_in
from agents.models import Run, Step
from agents.models.step_kind import shown_calls
from agents.services.access import Actor
from agents.services.runs.citations import Said, citations_in
from agents.services.runs.run_again import is_replay

REFUSED = ("unknown_tool", "forbidden", "invalid_arguments")
MAX_ERROR_CHARS = 500


def results_of(run: Run) -> QuerySet[EvalResult]:
    root = run.root_id or run.pk
    return EvalResult.objects.filter(Q(run=root) | Q(judge_run=root))


def calls_among(steps: QuerySet[Step]) -> QuerySet[Step]:
    """Loading a group of tools is only a way to a call."""
    return steps.filter(shown_calls()).exclude(kind="tool", key=LOADER)


def tool_of(step: Step) -> str:
    """Another agent has one name here, whether the model asked it or code did."""
    return f"ask_{step.key}" if step.kind == "agent" and step.exchange is None else step.key


def record(run: Run) -> None:
    result = results_of(run).filter(status__in=("running", "judging")).first()
    if result is None:
        return
    if result.status == "judging":
        result.status, result.verdict, result.judge_cost = "judged", run.data, run.cost
    else:
        result.calls += _calls(run, result.expected["calls"])
        if run.root_id:
            result.save(update_fields=["calls"])
            return
        result.status, result.data, result.cost = "answered", run.data, run.cost
        result.answer = run.answer_or_data
        [citations] = citations_in(Actor(run.user), [Said.by_run(run)])
        result.cited = [{name: each[name] for name in ("document", "title")} for each in citations]
        if run.status == "succeeded" and run.started_at and run.finished_at:
            result.seconds = (run.finished_at - run.started_at).total_seconds()
    result.estimated |= run.estimated
    if run.status != "succeeded":
        result.error_code, result.error_message = run.error_code or run.status, run.error_message
    result.save(force_update=True)


def _calls(run: Run, expected: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Arguments are compared here, because only their masked form is kept."""
    tree = [run, run.root, *run.descendants.select_related("config")]
    keeps = all(each.spec["keep_payloads"] for each in tree if each)
    steps = list(calls_among(run.steps.order_by("position")))
    sensitive = masking.sensitive_in(steps)
    secrets = {text for s in steps for text in secrets_in(s.input.get("arguments"), sensitive.get(s.key, ()))}
    for step in steps:
        tool, arguments = tool_of(step), step.input.get("arguments")
        meets = [
            index
            for index, call in enumerate(expected)
            if call["tool"] == tool
            and step.error_code not in REFUSED
            and fits(call.get("arguments", {}), arguments)
        ]
        call = {"tool": tool, "arguments": masking.arguments_of(step) if keeps else None, "meets": meets}
        if step.error_code in (NOT_RECORDED, "dry_run") and is_replay(run):
            call["not_recorded"] = step.effect
        elif step.status in ("failed", "unknown"):
            call["error"] = masked(step.error_message, secrets)[:MAX_ERROR_CHARS] if keeps else ""
        yield call
