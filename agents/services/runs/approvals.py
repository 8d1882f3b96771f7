"""Deciding approvals."""

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.engine import dispatch, resolve_approval
from agents.errors import Conflict, Forbidden
from agents.models import Approval
from agents.services.access import APPROVE, Actor
from agents.services.access.lookup import get_or_not_found
from tools.plumbing import jsontext

MAX_REASON_CHARS = 2000


def visible_approvals(actor: Actor) -> QuerySet[Approval]:
    """One's own, and those that one could decide. Whoever reads the log sees them all."""
    visible = actor.own_rows("run__")
    if actor.has(APPROVE, "approve"):
        held = [] if actor.is_unrestricted else ["", *actor.user.get_all_permissions()]
        visible |= Q(approver="staff") & (Q(approver_permission__in=held) if held else Q())
    rows = Approval.objects.filter(Q() if actor.reads_logs else visible, actor.reachable_rows("run__"))
    return rows.select_related("run", "step")


def obstacle(actor: Actor, approval: Approval) -> str:
    """Why the actor may not decide this approval; empty if they may."""
    if approval.approver == "user":
        mine = actor.owns(approval.run) and actor.in_scope("run")
        return "" if mine else _("Only the person who asked can confirm this.")
    needed = filter(None, [APPROVE, approval.approver_permission])
    if not (actor.principal.is_person and all(actor.has(each, "approve") for each in needed)):
        return _("This needs approval by staff who have the permission for it.")
    if actor.owns(approval.run) and not actor.is_unrestricted:
        return _("You asked for this, so someone else must approve it.")
    return ""


def decide(actor: Actor, approval_id: object, *, approve: bool, reason: str = "") -> Approval:
    approval = get_or_not_found(visible_approvals(actor), approval_id)
    if why_not := obstacle(actor, approval):
        raise Forbidden("forbidden", why_not)
    now = timezone.now()
    in_time = approval.expires_at > now
    decision = {
        "status": "approved" if approve else "rejected",
        "reason": jsontext.clean_text(reason).strip()[:MAX_REASON_CHARS],
        "decided_by": actor.user,
        "decided_by_name": actor.user.get_username()[:255],
    }
    resolved = resolve_approval(approval, decided_at=now, **(decision if in_time else {"status": "expired"}))
    if resolved:
        dispatch(approval.run_id)
    if not (resolved and in_time):
        approval.refresh_from_db()
        message = _("This approval is no longer pending: it is %s.") % approval.get_status_display().lower()
        raise Conflict("already_decided", message)
    return approval
