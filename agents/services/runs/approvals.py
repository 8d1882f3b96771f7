"""Deciding approvals."""

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.engine import dispatch, resolve_approval
from agents.errors import Conflict, Forbidden
from agents.models import Approval
from agents.services.access import APPROVE, NOTHING, Actor
from agents.services.access.lookup import get_or_not_found
from agents.services.runs import cards
from tools.plumbing import jsontext

MAX_REASON_CHARS = 2000


def visible_approvals(actor: Actor) -> QuerySet[Approval]:
    """One's own, and those that one could decide. Whoever reads the log sees them all."""
    visible = actor.own_rows("run__") | _for_staff(actor)
    rows = Approval.objects.filter(Q() if actor.reads_logs else visible, actor.reachable_rows("run__"))
    return rows.select_related("run", "step")


def decidable(actor: Actor, approvals: QuerySet[Approval]) -> QuerySet[Approval]:
    """Those that wait for staff, and for which `obstacle` finds nothing."""
    approvals = approvals.filter(_for_staff(actor))
    return approvals if actor.is_unrestricted else approvals.exclude(actor.own_rows("run__"))


def _for_staff(actor: Actor) -> Q:
    if not actor.has(APPROVE, "approve"):
        return NOTHING
    if actor.is_unrestricted:
        return Q(approver="staff")
    return Q(approver="staff", approver_permission__in=["", *actor.user.get_all_permissions()])


def fresh_approvals(actor: Actor) -> QuerySet[Approval]:
    """For showing their cards. One may have become the actor's to decide since it was asked for."""
    could_be_theirs = Q(approver="staff") if actor.has(APPROVE, "approve") else NOTHING
    cards.refresh(
        Approval.objects.filter(Q(pk__in=visible_approvals(actor).filter(status="pending")) | could_be_theirs)
    )
    return visible_approvals(actor)


def fresh_approval(actor: Actor, approval_id: object) -> Approval:
    cards.refresh(Approval.objects.filter(pk=get_or_not_found(visible_approvals(actor), approval_id).pk))
    return get_or_not_found(visible_approvals(actor), approval_id)


def successor(actor: Actor, approval: Approval) -> Approval | None:
    """The pending approval that has taken the place of an outdated one."""
    return (
        visible_approvals(actor).filter(step=approval.step_id, status="pending").first()
        if approval.outdated
        else None
    )


def obstacle(actor: Actor, approval: Approval, permission_now: str = "") -> str:
    """Why the actor may not decide this approval; empty if they may."""
    if approval.approver == "user":
        mine = actor.owns(approval.run) and actor.in_scope("run")
        return "" if mine else _("Only the person who asked can confirm this.")
    needed = filter(None, [APPROVE, approval.approver_permission, permission_now])
    if not (actor.principal.is_person and all(actor.has(each, "approve") for each in needed)):
        return _("This needs approval by staff who have the permission for it.")
    if actor.owns(approval.run) and not actor.is_unrestricted:
        return _("You asked for this, so someone else must approve it.")
    return ""


def decide(actor: Actor, approval_id: object, *, approve: bool, reason: str = "") -> Approval:
    approval = get_or_not_found(visible_approvals(actor), approval_id)
    tool = cards.tools_of([approval.step]).get(approval.step_id)
    if why_not := obstacle(actor, approval, tool.approver_permission if tool else ""):
        raise Forbidden("forbidden", why_not)
    if approve:  # so that they hear at once if it no longer holds
        cards.refresh(Approval.objects.filter(pk=approval.pk))
    now = timezone.now()
    in_time = approval.expires_at > now
    decision = {
        "status": "approved" if approve else "rejected",
        "reason": jsontext.clean_text(reason).strip()[:MAX_REASON_CHARS],
        "decided_by": actor.principal.columns["user"],
        "decided_by_name": str(actor.principal.visitor or actor.user.get_username())[:255],
    }
    resolved = resolve_approval(approval, decided_at=now, **(decision if in_time else {"status": "expired"}))
    if resolved:
        dispatch(approval.run_id)
    if not (resolved and in_time):
        approval.refresh_from_db()
        message = _("This approval is no longer pending: it is %s.") % approval.get_status_display().lower()
        if approval.outdated:
            message = _("This action has changed since you saw it, so nothing was decided. Look at it again.")
        raise Conflict("already_decided", message)
    return approval
