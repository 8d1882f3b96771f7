"""What later steps can refer to, read off the journal."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from agents.errors import RunFailed
from agents.features.workflows.shape import WorkflowStep
from agents.features.workflows.values import NOTHING, as_text
from agents.models import Step
from tools.plumbing import jsontext

_FATE = ("succeeded", "error")
FIELDS = {
    "agent": ("answer", "data", *_FATE),
    "tool": ("result", "answer", *_FATE),
    "approval": ("reason", *_FATE),
    "wait": ("succeeded",),
    "say": ("answer", "succeeded"),
}
TEXTS = ("answer", "error", "reason")  # of several items, these are joined, and the others are lists


def failure_of(step: WorkflowStep) -> str:
    return _("The step “%s” failed.") % step.label


def require_success(step: WorkflowStep, entry: Step) -> None:
    """An unknown outcome always stops the run, since a later step might make up for it by doing it again."""
    code = entry.error_code
    if entry.status == "succeeded" or (step.may_fail and entry.status != "unknown"):
        return
    if entry.status == "unknown":
        message = _("Nobody knows yet whether “%s” was done. Staff will check.") % step.label
        raise RunFailed("outcome_unknown", message, entry.error_message)
    if code in ("rejected", "approval_expired"):
        raise RunFailed(code, _("“%s” was not approved.") % step.label, entry.error_message)
    if step.kind == "agent":
        raise RunFailed(code or "step_failed", f"{failure_of(step)} {entry.error_message}")
    # A tool's error is a raw result, which only staff see.
    raise RunFailed("step_failed", failure_of(step), entry.error_message)


def of(step: WorkflowStep, entries: Sequence[Step] | None) -> dict[str, Any]:
    """`entries` is None for a step whose condition did not hold."""
    blank: dict[str, Any] = dict.fromkeys([*TEXTS, "data", "result"], NOTHING) | {"succeeded": False}
    found = [blank | _of_one(step, entry) for entry in entries or ()]
    if entries is None or step.for_each is None:
        return found[0] if found else blank
    lists = {name: [each[name] for each in found if each[name] is not NOTHING] for name in blank}
    texts = {name: "\n\n".join(lists[name]) for name in TEXTS}
    return lists | texts | {"succeeded": all(lists["succeeded"])}


def _of_one(step: WorkflowStep, entry: Step) -> dict[str, Any]:
    found: dict[str, Any] = {"succeeded": entry.status == "succeeded"}
    if step.kind == "approval":
        found["reason"] = entry.approvals.order_by("created_at").values_list("reason", flat=True).last() or ""
    if entry.status != "succeeded":
        return found | {"error": entry.error_message}
    if entry.child:
        return found | {"answer": entry.child.answer_or_data, "data": entry.child.data}
    if step.kind == "tool" and entry.error_code != "dry_run":
        payload = jsontext.plain(entry.output)
        result = payload.get("result", {key: value for key, value in payload.items() if key != "status"})
        return found | {"result": result, "answer": as_text(result)}
    return found | {"answer": entry.input["text"]} if step.kind == "say" else found
