"""What each event says. It holds ids and figures, never a person's, a model's or a tool's text."""

from typing import Any

from django.contrib.auth import get_user_model

from agents import hooks, signals
from agents.features.webhooks.models import Webhook, WebhookDelivery
from agents.models import Approval, Budget, BudgetUse, Conversation, Run
from agents.models.money import money_text
from tools.plumbing import sql


def _subscribers(event: str) -> list[int]:
    return [pk for pk, events in sql.values(Webhook, ("id", "events"), active=True) if event in events]


def _is_reported(run: Run) -> bool:
    return not (run.root_id or run.dry_run or run.purpose == Run.Purpose.INTERNAL)


@hooks.during(signals.run_finished, when=lambda run: _is_reported(run) and _subscribers(f"run.{run.status}"))
def run_finished(run: Run) -> None:
    data = _about(run) | {"status": run.status, "error": run.error_code or None, "usage": run.usage}
    _record(f"run.{run.status}", data, run.user_id)


@hooks.during(signals.approval_requested, when=lambda run, approval: _is_reported(run))
def approval_requested(run: Run, approval: Approval) -> None:
    data = {
        "approval": str(approval.pk),
        "tool": approval.tool,
        "approver": approval.approver,
        "expires_at": approval.expires_at.isoformat(),
    }
    _record("approval.requested", _about(run) | data, run.user_id)


@hooks.during(signals.budget_reached)
def budget_reached(budget: Budget, use: BudgetUse) -> None:
    target = getattr(budget, budget.scope, None)
    data = {
        "budget": budget.pk,
        "scope": budget.scope,
        "target": target and str(target.key if budget.scope == "preset" else target),
        "period": budget.period,
        "limit": {"cost": money_text(budget.cost), "tokens": budget.tokens},
        "spent": {"cost": money_text(use.cost), "tokens": use.tokens},
        "renews_on": budget.renews_on(use.start).isoformat(),
    }
    key = use.subject.partition(" user ")[2] if budget.scope == "user" else ""
    _record("budget.reached", data, get_user_model()._meta.pk.to_python(key) if key else None)


@hooks.during(signals.handed_over)
def handed_over(conversation: Conversation, handover: Any) -> None:
    data = {"handover": str(handover.pk), "cause": handover.cause, "agent": handover.agent}
    _record("handover.requested", data | {"conversation": str(conversation.pk)}, conversation.user_id)


def _about(run: Run) -> dict[str, Any]:
    conversation = str(run.conversation_id) if run.conversation_id else None
    about = {"run": str(run.pk), "agent": run.agent, "conversation": conversation, "via": run.via}
    return about | {"visitor": str(run.visitor_id)} if run.visitor_id else about


def _record(event: str, data: dict[str, Any], user_id: Any) -> None:
    for webhook in _subscribers(event):
        WebhookDelivery.objects.create(webhook_id=webhook, event=event, data=data, user_id=user_id)
