"""A batch as a table. It takes the same few queries however many rows there are."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from django.db.models import Q
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agents.features.batches.actions import actions
from agents.features.batches.models import Batch, BatchRow
from agents.features.records import Change, Result
from agents.models import Approval, Run
from agents.models.run import ACTIVE
from agents.reports.figures import outcome_in_words
from agents.services.access import Actor
from agents.services.runs.describing import describe_approval
from tools.plumbing import jsontext

MAX_COLUMNS = 30
STATUSES = dict(Run.Status.choices) | {
    "not_done": gettext_lazy("Not done"),
    "partly_done": gettext_lazy("Partly done"),
}


@dataclass
class Line:
    row: BatchRow
    status: str = "failed"
    error: str = ""
    answer: str = ""
    cells: list[tuple[str, Any]] = field(default_factory=list)  # by column
    approvals: list[dict[str, Any]] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)  # each with what became of it
    result: Result | None = None  # of writing it back, once `write_back.review` has looked
    changes: dict[str, list[Change]] = field(default_factory=dict)  # by column

    @property
    def shown_cells(self) -> list[tuple[str, Any, list[Change]]]:
        return [(name, value, self.changes.get(name, [])) for name, value in self.cells]

    def get_status_display(self) -> str:
        return str(STATUSES[self.status])

    @property
    def state(self) -> str:
        """Changes whenever the line would look different."""
        cards = [card["id"] for card in self.approvals]
        return repr([self.row.run_id, self.status, self.actions, cards, bool(self.row.applied)])


class Results:
    def __init__(self, actor: Actor, batch: Batch) -> None:
        rows = list(batch.rows.select_related("run").defer("run__message", "run__input").order_by("pk"))
        self.writes_back = bool(batch.write_back)
        runs = [row.run for row in rows if row.run]
        names = dict.fromkeys(name for run in runs if isinstance(run.data, dict) for name in run.data)
        # An agent that makes up keys as it goes gets one column of JSON instead.
        self.columns = list(names) if len(names) <= MAX_COLUMNS else []
        self.lines = [self._line(row) for row in rows]
        self._add_actions({line.row.run_id: line for line in self.lines if line.status not in ACTIVE})
        self.has_answers = not self.columns or any(line.answer for line in self.lines)
        self.width = len(self.columns) + self.has_answers
        costs = [run.cost for run in runs]
        self.cost = None if None in costs else sum(filter(None, costs), Decimal(0))

        counts = Counter(line.status for line in self.lines)
        self.counts = [(key, label, counts[key]) for key, label in STATUSES.items() if counts[key]]
        self.active = sum(counts[status] for status in ACTIVE)
        self.finished = len(rows) - self.active

        by_run = {line.row.run_id: line for line in self.lines if line.status == "waiting"}
        pending = Approval.objects.filter(run__in=list(by_run), status="pending")
        for approval in pending.select_related("run", "step").order_by("created_at"):
            by_run[approval.run_id].approvals.append(describe_approval(actor, approval))

    def _add_actions(self, lines: dict[Any, Line]) -> None:
        keys = list(filter(None, lines))
        steps = actions(Run.objects.filter(Q(pk__in=keys) | Q(root__in=keys))).defer("output")
        done: dict[Any, set[bool]] = defaultdict(set)
        for step in steps.annotate(root=Coalesce("run__root", "run")).order_by("started_at"):
            lines[step.root].actions.append(f"{step.label}: {_fate(step)}")
            done[step.root].add(step.done)
        for key, results in done.items():
            if lines[key].status == "succeeded" and False in results:
                lines[key].status = "partly_done" if True in results else "not_done"

    def _line(self, row: BatchRow) -> Line:
        run = row.run
        if run is None:
            return Line(row, error=row.error, cells=[(name, None) for name in self.columns])
        spread = run.data if self.columns and isinstance(run.data, dict) else {}
        line = Line(
            row,
            run.status,
            run.error_message,
            cells=[(name, _cell(spread.get(name))) for name in self.columns],
        )
        if run.status == "succeeded" and not (spread and _repeats_data(run)):
            line.answer = run.answer or ("" if spread or run.data is None else jsontext.dumps(run.data))
        return line

    def table(self) -> tuple[list[str], list[list[Any]]]:
        """The header and the rows of the export."""
        has_actions = any(line.actions for line in self.lines)
        header = [
            _("Key"),
            _("Row"),
            _("Status"),
            *self.columns,
            _("Answer"),
            _("Error"),
            _("Cost"),
            _("Run"),
        ]
        return header + [_("Actions")] * has_actions + [_("Write-back")] * self.writes_back, [
            [
                line.row.key,
                line.row.label,
                line.status,
                *dict(line.cells).values(),
                line.answer,
                line.error,
                line.row.run.cost if line.row.run else None,
                line.row.run_id,
                *["; ".join(line.actions)] * has_actions,
                *[line.result.summary if line.result else ""] * self.writes_back,
            ]
            for line in self.lines
        ]


def _fate(step: Any) -> str:
    refused = {"rejected": _("Rejected"), "approval_expired": _("Not approved in time")}
    outcome = "succeeded" if step.done else "failed" if step.settlement else step.status
    return refused.get(step.error_code) or outcome_in_words(outcome)


def _repeats_data(run: Run) -> bool:
    try:
        return bool(jsontext.parse(run.answer) == run.data)
    except ValueError:
        return False


def _cell(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    return jsontext.dumps(value) if isinstance(value, list | dict | bool) else value
