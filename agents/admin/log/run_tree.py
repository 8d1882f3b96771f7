"""A run with its steps, approvals and child runs, laid out on one time axis. It takes four queries."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Q
from django.utils import timezone

from agents import masking
from agents.models import Approval, Run, Step
from agents.services.access import Actor
from agents.services.runs.describing import describe_approval

NARROWEST_BAR = 0.8  # per cent


@dataclass
class Row:
    step: Step
    preview: str
    attempt: int  # above 1, a model call that follows a failed one
    approvals: list[dict[str, Any]]
    child: Run | None
    rows: list["Row"]
    left: str = ""
    width: str = ""


class RunTree:
    def __init__(self, actor: Actor, run: Run) -> None:
        root = run.root_id or run.pk
        self._runs = {other.pk: other for other in Run.objects.filter(Q(pk=root) | Q(root=root))}
        steps = Step.objects.filter(run__in=list(self._runs)).select_related("settled_by")
        everything = {step.pk: step for step in steps.order_by("position").prefetch_related("prompt")}
        self.root = self._runs[root]
        self.sensitive = masking.sensitive_in(everything.values())
        self._steps: dict[Any, list[Step]] = defaultdict(list)
        self._approvals: dict[int, list[dict[str, Any]]] = defaultdict(list)
        for step in everything.values():
            step.run = self._runs[step.run_id]
            self._steps[step.run_id].append(step)
        for approval in Approval.objects.filter(run=root, step__in=list(everything)).order_by("created_at"):
            approval.run, approval.step = self.root, everything[approval.step_id]
            self._approvals[approval.step_id].append(describe_approval(actor, approval))
        self.rows = self._rows(run)
        self.all_rows = list(_flatten(self.rows))
        self.steps = [row.step for row in self.all_rows]
        _lay_out(self.all_rows)

    def _rows(self, run: Run) -> list[Row]:
        rows, failures = [], 0
        for step in self._steps[run.pk]:
            child = self._runs.get(step.child_id) if step.child_id else None
            attempt = failures + 1 if step.behaviour.is_model_call else 1
            failures = attempt if step.behaviour.is_model_call and step.status == "failed" else 0
            below = self._rows(child) if child else []
            preview = step.behaviour.preview(step, self.sensitive)
            rows.append(Row(step, preview, attempt, self._approvals[step.pk], child, below))
        return rows


def _flatten(rows: Sequence[Row]) -> Iterator[Row]:
    for row in rows:
        yield row
        yield from _flatten(row.rows)


def _span(row: Row) -> tuple[float, float]:
    step, start = row.step, row.step.started_at.timestamp()
    if step.status == "running":
        return start, timezone.now().timestamp()
    only_waited = row.approvals and row.approvals[-1]["status"] != "approved"
    return start, start + (0 if only_waited else (step.duration_ms or 0) / 1000)


def _lay_out(rows: Sequence[Row]) -> None:
    """Pauses are shortened, or a day's wait for an approval would squeeze every bar to nothing."""
    if not rows:
        return
    spans = [_span(row) for row in rows]
    work = sorted(span for row, span in zip(rows, spans, strict=True) if not row.rows)
    longest_pause = max(0.01, sum(end - start for start, end in work) / 10)
    first, last = min(start for start, _ in spans), max(end for _, end in spans)
    cuts, busy_until = [], first
    for start, end in [*work, (last, last)]:
        if start - busy_until > longest_pause:
            cuts.append((busy_until + longest_pause, start))
        busy_until = max(busy_until, end)

    def place(moment: float) -> float:
        return moment - first - sum(max(0, min(moment, end) - start) for start, end in cuts)

    scale = (100 - NARROWEST_BAR) / (place(last) or 1)
    for row, (start, end) in zip(rows, spans, strict=True):
        row.left = f"{place(start) * scale:.2f}%"
        row.width = f"{max(NARROWEST_BAR, (place(end) - place(start)) * scale):.2f}%"
