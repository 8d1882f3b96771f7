"""What each event says. It holds ids and figures, never a person's, a model's or a tool's text."""

from typing import Any

from django.contrib.auth import get_user_model

from agents.models import Approval, Budget, BudgetUse, Run, Webhook, WebhookDelivery
from agents.models.money import money_text
from tools.plumbing import sql


def run_finished(run: Run) -> None:
    if run.status != "cancelled" and _is_reported(run):
        data = _about(run) | {"status": run.status, "error": run.error_code or None, "usage": run.usage}
        _record(f"run.{run.status}", data, run.user_id)


def approval_requested(run: Run, approval: Approval) -> None:
    if _is_reported(run):
        data = {
            "approval": str(approval.pk),
            "tool": approval.tool,
            "approver": approval.approver,
            "expires_at": approval.expires_at.isoformat(),
        }
        _record("approval.requested", _about(run) | data, run.user_id)


def budget_reached(budget: Budget, use: BudgetUse) -> None:
    target = None if budget.scope in ("site", "user") else getattr(budget, budget.scope)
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


def _is_reported(run: Run) -> bool:
    """Not child runs, dry runs, or Steward's own work such as titles and judges."""
    if run.root_id or run.dry_run:
        return False
    return run.spec["action"] == "agent_call" or bool(run.spec["direct_tool"])


def _about(run: Run) -> dict[str, Any]:
    conversation = str(run.conversation_id) if run.conversation_id else None
    return {"run": str(run.pk), "agent": run.agent, "conversation": conversation, "via": run.via}


def _record(event: str, data: dict[str, Any], user_id: Any) -> None:
    for webhook, events in sql.values(Webhook, ("id", "events"), active=True):
        if event in events:
            WebhookDelivery.objects.create(webhook_id=webhook, event=event, data=data, user_id=user_id)
