"""Runs, steps and approvals as plain data, with only what this actor may see."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from django.urls import NoReverseMatch, reverse
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from agents import engine, masking
from agents.models import Approval, Run, Step
from agents.models.money import money_text
from agents.services.access import Actor
from agents.services.runs.approvals import obstacle
from agents.services.runs.citations import Said, citations_in

MESSAGE_CHARS = 2000


def describe_run(actor: Actor, run: Run) -> dict[str, Any]:
    return describe_runs(actor, [run])[0]


def describe_runs(actor: Actor, runs: Sequence[Run]) -> list[dict[str, Any]]:
    cited = citations_in(actor, [Said.by_run(run) for run in runs])
    return [_run(actor, run, citations) for run, citations in zip(runs, cited, strict=True)]


def _run(actor: Actor, run: Run, citations: list[dict[str, Any]]) -> dict[str, Any]:
    return {
        "id": str(run.pk),
        "agent": run.agent,
        "conversation": str(run.conversation_id) if run.conversation_id else None,
        "status": run.status,
        "standing": run.standing or None,
        "answer": run.answer,
        "citations": citations,
        "data": run.data,
        "error": run.error,
        "delay": run.delayed_by,
        "notices": describe_notices(run),
        "usage": run.usage,
        "approvals": [describe_approval(actor, approval) for approval in run.approvals],
        "parent": str(run.parent_id) if run.parent_id else None,
        "version": run.version,
        "feedback": {"rating": run.feedback, "comment": run.feedback_comment} if run.feedback else None,
        "created_at": run.created_at,
        "finished_at": run.finished_at,
    }


def describe_notices(run: Run, locate: Callable[[str], str] = str) -> list[dict[str, str]]:
    """A link is made when it is shown, since a worker does not know under which prefix the site is served.

    `locate` makes a whole address of a path, for someone who is not on the site.
    """
    described = []
    for notice in run.notices or []:
        described.append({"code": notice["code"], "message": notice["message"]})
        if "sign_in" in notice:
            with suppress(NoReverseMatch):  # a host may have left the pages out
                described[-1]["url"] = locate(reverse("steward:connection", args=[notice["sign_in"]]))
    return described


def notice_line(notice: dict[str, str]) -> str:
    """A described notice with its link, for where there is only text."""
    return f"{notice['message']} {notice.get('url', '')}".strip()


def describe_approval(actor: Actor, approval: Approval) -> dict[str, Any]:
    """Whoever must decide sees the exact arguments. For everyone else, and afterwards, they are log."""
    is_theirs = not obstacle(actor, approval)
    can_decide = approval.status == "pending" and is_theirs
    hidden = () if can_decide else masking.sensitive_in([approval.step]).get(approval.tool, ())
    earlier, outcome = approval.earlier_changes, approval.outcome
    # A tool's error text is a raw result, which customers do not see.
    sees_error = outcome == "failed" and (actor.reads_logs or (is_theirs and approval.approver == "staff"))
    # The reasons tell staff what to check, in their language.
    sees_why = is_theirs or actor.reads_logs or approval.approver != "staff"
    return {
        "id": str(approval.pk),
        "run": str(approval.run_id),
        "call": approval.position,
        "tool": approval.tool,
        "label": approval.label,
        "arguments": masking.mask_arguments(approval.arguments, hidden),
        "changes": masking.mask_changes(approval.changes, hidden),
        "earlier_changes": None if earlier is None else masking.mask_changes(earlier, hidden),
        "message": Truncator(approval.run.message[: 2 * MESSAGE_CHARS]).chars(MESSAGE_CHARS)
        if can_decide
        else None,
        "approver": approval.approver,
        "why": approval.why if sees_why else _("This action needs approval by staff."),
        "status": approval.status,
        "outcome": outcome,
        "outcome_error": approval.step.error_message or None if sees_error else None,
        "can_decide": can_decide,
        "reason": approval.reason,
        "decided_by": approval.decided_by_name or None,
        "decided_at": approval.decided_at,
        "created_at": approval.created_at,
        "expires_at": approval.expires_at,
    }


def steps_of(run: Run) -> list[Step]:
    return list(run.steps.order_by("position").prefetch_related("prompt"))


def gaps_in_request(step: Step, steps: Sequence[Step]) -> list[str]:
    """Why the `request` of `describe_step` is not all that was sent, or cannot be rebuilt."""
    return engine.request_gaps(step, steps) if step.behaviour.is_model_call else []


def describe_step(actor: Actor, step: Step, steps: Sequence[Step], *, request: bool = True) -> dict[str, Any]:
    """`steps` is `steps_of` its run. Rebuilding a model call's `request` takes a query or two."""
    error = step.error_message
    if not step.input and step.status in ("failed", "unknown"):  # purged, but the code is kept
        error = step.get_status_display()
    described: dict[str, Any] = {
        "position": step.position,
        "kind": step.kind,
        "name": step.key,
        "label": step.label,
        "status": step.status,
        "error": {"code": step.error_code, "message": error} if error else None,
        "started_at": step.started_at,
        "duration_ms": step.duration_ms,
        "child": str(step.child_id) if step.child_id else None,
    }
    if step.has_usage:
        counts = ("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens", "estimated")
        described["usage"] = {name: getattr(step, name) for name in counts} | {"cost": money_text(step.cost)}
    if not actor.sees_details(step.run):
        if step.behaviour.is_call and described["error"]:  # a tool's error text is a raw result
            described["error"]["message"] = step.get_status_display()
        return described
    if actor.sees_tracebacks and step.error_detail:
        described["detail"] = step.error_detail
    return described | step.behaviour.details(step, steps, request=request)
