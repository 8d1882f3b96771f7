"""The inbox: actions that wait for a person, and outside actions whose outcome nobody knows."""

from collections import Counter
from typing import Any

from django.contrib import admin, messages
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agents import masking
from agents.admin.log.paging import page_of
from agents.admin.pages import OwnPagesAdmin, showing_refusals
from agents.links import link
from agents.models import Approval, Step
from agents.services.access import APPROVE, Actor
from agents.services.runs.approvals import (
    decide,
    fresh_approval,
    fresh_approvals,
    obstacle,
    successor,
    visible_approvals,
)
from agents.services.runs.control import worker_is_alive
from agents.services.runs.describing import describe_approval
from agents.services.runs.outcomes import settle_outcome, settleable, unknown_outcomes


def queues(actor: Actor) -> dict[str, QuerySet[Any]]:
    """What waits: for staff or for the actor, for other people's own confirmation, and to be settled."""
    pending = visible_approvals(actor).filter(status="pending")
    ours = Q(approver="staff") | actor.own_rows("run__")
    found: dict[str, QuerySet[Any]] = {"waiting": pending.filter(ours)}
    if actor.reads_logs:
        found["others"] = pending.exclude(ours)
        found["unknown"] = unknown_outcomes()
    elif actor.has(APPROVE, "approve"):
        found["unknown"] = settleable(actor, unknown_outcomes())
    return found


def size_of(queue: QuerySet[Any]) -> str:
    size = len(queue.values_list("pk")[:100])
    return "99+" if size > 99 else str(size or "")


@admin.register(Approval)
class InboxAdmin(OwnPagesAdmin):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm(APPROVE) or super().has_view_permission(request)

    def may_open(self, request: HttpRequest) -> bool:
        """Any member of staff may have actions of their own to confirm. The services limit the rest."""
        return True

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.inbox_view, "steward_approval_changelist"),
            self.route("<approval_id>/change/", self.approval_view, "steward_approval_change"),
            self.route("<approval_id>/decide/", require_POST(self.decide_view), "steward_approval_decide"),
            self.route("several/", require_POST(self.decide_view), "steward_approval_several"),
            self.route("outcomes/<step_id>/", require_POST(self.settle_view), "steward_approval_settle"),
        ]

    def inbox_view(self, request: HttpRequest) -> HttpResponse:
        actor = Actor(request.user)
        if request.GET.get("tab") not in ("unknown", "decided"):
            fresh_approvals(actor)
        lists = queues(actor)
        sizes = {name: size_of(queue) for name, queue in lists.items()}
        lists["decided"] = visible_approvals(actor).exclude(status="pending")
        labels = {
            "waiting": _("To decide"),
            "others": _("Waiting for the person who asked"),
            "unknown": _("Unknown outcomes"),
            "decided": _("Decided"),
        }
        tab = request.GET["tab"] if request.GET.get("tab") in lists else "waiting"
        if tab == "unknown":
            page = page_of(request, lists[tab].select_related("run__user"), "started_at")
            cards = [_outcome(step) for step in page.rows]
        else:
            page = page_of(request, lists[tab].select_related("run__user"), "created_at")
            cards = [_card(actor, approval) for approval in page.rows]
        tabs = [(name, labels[name], sizes.get(name)) for name in lists]
        return self._inbox(
            request,
            tab=tab,
            tabs=tabs,
            cards=cards,
            page=page,
            several=sum(card.get("can_decide", False) for card in cards) > 1,
            settleable=set(settleable(actor, unknown_outcomes()).values_list("pk", flat=True))
            if tab == "unknown"
            else (),
        )

    def approval_view(self, request: HttpRequest, approval_id: str) -> HttpResponse:
        actor = Actor(request.user)
        approval = fresh_approval(actor, approval_id)
        return self._inbox(
            request, cards=[_card(actor, each) for each in (successor(actor, approval), approval) if each]
        )

    def _inbox(self, request: HttpRequest, **context: Any) -> HttpResponse:
        context |= {"no_worker": not worker_is_alive(), "here": request.get_full_path()}
        return self.page(request, "log/inbox", title=_("Approvals"), **context)

    def decide_view(self, request: HttpRequest, approval_id: str = "") -> HttpResponse:
        """One card, or those that are selected. Each is decided alone, so a refusal stops no other."""
        decision = request.POST.get("decision")
        if decision not in ("approve", "reject"):
            return HttpResponseBadRequest(_("Choose Approve or Reject."))
        chosen = [approval_id] if approval_id else request.POST.getlist("approval")
        if not chosen:
            messages.warning(request, _("Nothing was decided. Tick the cards first."))
        decided: Counter[str] = Counter()
        for each in chosen:
            reason = request.POST.get(f"reason-{each}") or request.POST.get("reason", "")
            with showing_refusals(request):
                approval = decide(Actor(request.user), each, approve=decision == "approve", reason=reason)
                decided[f"{approval.get_status_display()}: {approval.label}"] += 1
        for text, count in decided.items():
            messages.success(request, text if count == 1 else f"{text} ({count})")
        return _back(request)

    def settle_view(self, request: HttpRequest, step_id: str) -> HttpResponse:
        finding, note = request.POST.get("finding"), request.POST.get("note", "")
        if finding not in Step.Settlement.values:
            return HttpResponseBadRequest(_("Say whether it happened."))
        with showing_refusals(request):
            settle_outcome(Actor(request.user), step_id, happened=finding == "happened", note=note)
            messages.success(request, _("The outcome is on record."))
        return _back(request)


def _card(actor: Actor, approval: Approval) -> dict[str, Any]:
    why_not = obstacle(actor, approval) if approval.status == "pending" else ""
    return describe_approval(actor, approval) | {
        "step": approval.step,
        "asker": approval.run.asker_name,
        "why_not": why_not,
    }


def _outcome(step: Step) -> dict[str, Any]:
    label, arguments = step.label, masking.arguments_of(step)
    return {
        "step": step,
        "label": label,
        "arguments": arguments,
        "asker": step.run.asker_name,
        "created_at": step.started_at,
    }


def _back(request: HttpRequest) -> HttpResponse:
    target = request.POST.get("next", "")
    is_ours = target.startswith("/") and url_has_allowed_host_and_scheme(target, None)
    return redirect(target if is_ours else link(request, "admin:steward_approval_changelist"))
