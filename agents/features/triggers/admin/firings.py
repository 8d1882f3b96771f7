"""The page of a trigger's firings, with its buttons."""

import uuid
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.admin import ModelAdmin
from django.contrib.admin.utils import quote
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.admin.log.paging import page_of
from agents.admin.pages import showing_refusals
from agents.errors import Invalid
from agents.features import records
from agents.features.triggers import by_hand, checking, pausing
from agents.features.triggers.models import Firing, Trigger
from agents.links import link, link_if
from agents.services.access import Actor
from agents.services.configuration import job_budgets
from agents.services.runs.control import worker_is_alive
from tools.admin.base import admin_page

ROWS_OFFERED = 30


class ButtonForm(forms.Form):
    do = forms.ChoiceField(choices=[(each, each) for each in ("try", "run", "resume", "retry", "discard")])
    token = forms.UUIDField(required=False)
    seen_at = forms.DateTimeField(required=False)
    row = forms.CharField(required=False)
    key = forms.CharField(required=False)
    body = forms.CharField(required=False)


def view(request: HttpRequest, admin: ModelAdmin, pk: int) -> HttpResponse:
    if not admin.has_view_or_change_permission(request):
        raise PermissionDenied
    request.current_app = admin.admin_site.name
    actor, trigger = Actor(request.user), get_object_or_404(Trigger, pk=pk)
    if request.method == "POST":
        if not by_hand.may_steer(actor, trigger):
            raise PermissionDenied
        with showing_refusals(request):
            _press(request, actor, trigger)
            return redirect(request.path)
    context = _state(request, actor, trigger)
    if "Steward-Part" in request.headers:
        return admin_page(admin, request, "admin/steward/triggers/state.html", **context)
    context |= {"title": _("Firings of %s") % trigger, "token": uuid.uuid4(), "typed": request.POST}
    context["budget"] = job_budgets.standing(trigger.job)
    if context["may_steer"] and trigger.is_on_rows and not checking.obstacle(trigger):
        source = records.Source.for_user(trigger.row_model, trigger.run_as)
        newest = source.admin.get_queryset(source.request).order_by("-pk")[:ROWS_OFFERED]
        context["rows"] = source.records(list(newest))
    return admin_page(admin, request, "admin/steward/triggers/firings.html", **context)


def _press(request: HttpRequest, actor: Actor, trigger: Trigger) -> None:
    form = ButtonForm(request.POST)
    given = form.cleaned_data if form.is_valid() else {}
    match given:
        case {"do": "try" | "run" as button, "token": uuid.UUID() as token}:
            key = given["key"] or given["row"]
            by_hand.fire(actor, trigger, token=token, trial=button == "try", key=key, body=given["body"])
        case {"do": "resume"}:
            by_hand.resume(actor, trigger)
        case {"do": "retry"}:
            again, left = by_hand.retry(actor, trigger)
            messages.info(request, _("Back in line: %d.") % again)
            if left:
                messages.warning(request, _("Not retried, since their runs may have acted: %d.") % left)
        case {"do": "discard", "seen_at": until} if until:
            messages.info(request, _("Discarded: %d.") % by_hand.discard(actor, trigger, until=until))
        case _:
            raise Invalid("invalid_request", _("The form was not complete. Try again."))


def _state(request: HttpRequest, actor: Actor, trigger: Trigger) -> dict[str, Any]:
    """The part of the page that changes."""
    seen_at = timezone.now()
    page = page_of(request, trigger.firings.select_related("run").defer("data", "plan"), "created_at")
    waiting = trigger.firings.filter(outcome="waiting").count()
    is_busy = any(_is_under_way(each) for each in page.rows) or (waiting and not trigger.paused)
    return {
        "trigger": trigger,
        "page": page,
        "lines": [_line(request, actor, firing) for firing in page.rows],
        "pause": trigger.paused and pausing.news(trigger),
        "waiting": waiting,
        "failed": by_hand.failed(trigger).count(),
        "seen_at": seen_at.isoformat(),
        "may_steer": by_hand.may_steer(actor, trigger),
        "is_busy": is_busy,
        "no_worker": (is_busy or trigger.next_at) and not worker_is_alive(),
    }


def _is_under_way(firing: Firing) -> bool:
    return firing.status == "pending" and firing.due_at is not None


def _line(request: HttpRequest, actor: Actor, firing: Firing) -> dict[str, Any]:
    run = firing.run
    line = {"firing": firing, "status": firing.outcome, "words": firing.get_outcome_display()}
    if run and not run.finished:
        line |= {"status": run.status, "words": run.get_status_display()}
    if run:
        line["log"] = link_if(request, ["view_run"], "admin:steward_run_change", run.pk)
    # A row's text is for the user with whose rights it was read. Without a run, a note holds none.
    line["readable"] = run is None or by_hand.acts_for(actor, run.user_id)
    if run and line["readable"] and firing.key:
        page = f"admin:{firing.model.lower().replace('.', '_')}_change"
        line["row"] = {"label": firing.label or firing.key, "url": link(request, page, quote(firing.key))}
    elif firing.key and actor.is_unrestricted:
        line["row"] = {"label": f"{firing.model} {firing.key}"}
    return line
