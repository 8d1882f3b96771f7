"""The page on which a person decides one approval, and then reads the result."""

from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.clickjacking import xframe_options_deny
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_http_methods

from agents.errors import StewardError
from agents.interop.approvals import address
from agents.models import Approval
from agents.services.access import Actor, visible_runs
from agents.services.runs import approvals
from agents.services.runs.describing import describe_approval

REFRESH_SECONDS = 2


@transaction.non_atomic_requests
@never_cache
@xframe_options_deny
@require_http_methods(["GET", "HEAD", "POST"])
@login_required
@csrf_protect
def page(request: HttpRequest, id: UUID) -> HttpResponse:
    actor, problem, status = Actor(request.user), "", 200
    visible = approvals.visible_approvals(actor)
    if not visible.filter(pk=id).exists():
        raise Http404
    if request.method == "POST":
        decision, reason = request.POST.get("decision"), request.POST.get("reason", "")
        problem, status = _("Choose Approve or Reject."), 400
        if decision in ("approve", "reject"):
            try:
                approvals.decide(actor, id, approve=decision == "approve", reason=reason)
                return redirect(request.path)
            except StewardError as error:
                problem, status = error.message, error.status
    approval = approvals.fresh_approval(actor, id)
    if not problem and (later := approvals.successor(actor, approval)):
        return redirect(address(request, "approval", later.pk))
    # An approver sees the action, but not the answer to someone else's question.
    run = visible_runs(actor).filter(pk=approval.run_id).first()
    others = visible.filter(run=approval.run_id, status="pending").exclude(pk=id)
    context = {
        **_shown(actor, approval),
        "run": run,
        "problem": problem,
        "others": [(other.label, address(request, "approval", other.pk)) for other in others],
    }
    reply = render(request, "steward/approval.html", context, status=status)
    if approval.outcome == "running" or (run and run.status in ("queued", "running")):
        reply["Refresh"] = REFRESH_SECONDS
    return reply


def _shown(actor: Actor, approval: Approval) -> dict[str, Any]:
    described = describe_approval(actor, approval)
    return {
        "approval": approval,
        "card": described,
        "obstacle": approvals.obstacle(actor, approval),
        "arguments": described["arguments"].items(),
        "changes": [(each["field"], each["before"], each["after"]) for each in described["changes"]],
    }
