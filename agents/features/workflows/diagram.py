"""A workflow as a drawing: in the editor, and on a run's page with the path that the run took."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from agents.features.workflows.kinds import SKIPPED
from agents.features.workflows.shape import KINDS, MODULE, WorkflowStep, in_groups
from agents.models import Run, Step

WIDTH, GAP, MARGIN = 250, 16, 26  # of a box, between two, and for the way round a condition
LINE, DROP, END = 17, 34, 26  # a line of text, between rows, and the start and the end


@dataclass
class Box:
    step: WorkflowStep
    state: str  # a style: "" in the editor, and "unreached" for a step that a run has not come to
    lines: list[str]
    anchor: Any = None  # its first step in the journal
    x: int = 0
    y: int = 0
    height: int = 0

    @property
    def was_entered(self) -> bool:
        return self.state not in ("", "unreached", "skipped")


def draw(
    written: Sequence[Mapping[str, Any]], journal: Sequence[Step] | None = None, ended: bool = False
) -> str:
    entries = defaultdict(list)
    for entry in journal or ():
        entries[entry.action if entry.module == MODULE else ""].append(entry)
    rows = [
        [_box(step, None if journal is None else entries[step.key]) for step in group]
        for group in in_groups(list(_readable(written)))
    ]
    width = max(map(len, rows), default=1) * (WIDTH + GAP) - GAP + 2 * MARGIN
    middle, y, edges = width // 2, END + 1, []
    for row in rows:
        height, left = (
            14 + LINE * max(len(box.lines) for box in row),
            middle - (len(row) * (WIDTH + GAP) - GAP) // 2,
        )
        above, below = y + DROP // 3, y + DROP + height + DROP // 3
        for place, box in enumerate(row):
            box.x, box.y, box.height = left + place * (WIDTH + GAP), y + DROP, height
            centre, is_over = box.x + WIDTH // 2, box.state == "succeeded" or _goes_on(rows, ended)
            edges.append((f"M{middle} {y}V{above}H{centre}V{box.y - 2}", box.was_entered, True))
            edges.append((f"M{centre} {box.y + height}V{below}H{middle}", box.was_entered and is_over, False))
        if all(box.step.when or box.step.for_each is not None for box in row):
            around = f"M{middle} {y}V{above}H{left - MARGIN // 2}V{below}H{middle}"
            edges.append((around, all(box.state == "skipped" for box in row), False))
        y = below
    edges.append((f"M{middle} {y}V{y + DROP * 2 // 3 - 2}", ended, True))
    y += DROP * 2 // 3
    context = {
        "boxes": [box for row in rows for box in row],
        "edges": sorted(edges, key=lambda edge: edge[1]),  # what was taken is drawn over the rest
        "size": {"width": width, "height": y + END + 2, "box": WIDTH, "middle": middle, "end": y},
    }
    return render_to_string("admin/steward/workflows/diagram.html", context)


def path_taken(run: Run, journal: Sequence[Step]) -> str:
    if not (written := run.spec.get("steps")):
        return ""
    drawing = draw(written, journal, ended=run.status == "succeeded")
    return render_to_string("admin/steward/workflows/path.html", {"drawing": drawing})


def _readable(written: Sequence[Mapping[str, Any]]) -> Iterator[WorkflowStep]:
    for step in written:
        with suppress(ValueError):  # the editor says what is wrong with it
            yield WorkflowStep.read(step)


def _goes_on(rows: Sequence[Sequence[Box]], ended: bool) -> bool:
    later = [other for row in rows if not row[0].y for other in row]  # those that have no place yet
    return ended or any(other.state != "unreached" for other in later)


def _box(step: WorkflowStep, entries: Sequence[Step] | None) -> Box:
    subject = " ".join(str(step.subject).split())
    lines = [step.label, f"{KINDS[step.kind][0]}: {subject}", *(_("if %s") % text for text in step.when)]
    if step.for_each is not None:
        lines.append(_("for each of %s") % step.for_each)
    if not entries:
        return Box(
            step, "" if entries is None else "unreached", lines + [_("Not reached")] * (entries is not None)
        )
    entry = next((each for each in entries if each.status != "succeeded"), entries[0])
    state = "skipped" if entry.error_code == SKIPPED else entry.status
    words = {
        SKIPPED: _("Skipped"),
        "dry_run": _("Not executed, in a test"),
        "rejected": _("Rejected"),
        "approval_expired": _("Not approved in time"),
    }.get(entry.error_code) or entry.get_status_display()
    if entry.kind == "timer" and not entry.finished:
        state, words = "waiting", entry.behaviour.preview(entry, {})
    if len(entries) > 1:
        done = sum(each.status == "succeeded" for each in entries)
        words = f"{words} · " + _("%(done)d of %(count)d done") % {"done": done, "count": len(entries)}
    return Box(step, state, [*lines, words], entry.pk)
