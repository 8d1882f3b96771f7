"""The list of every model call and tool call."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _

from agents.admin.log.filters import Filters, calls_of, choice, pick, recent_values, tool_names
from agents.admin.log.paging import page_of
from agents.admin.pages import OwnPagesAdmin
from agents.links import link
from agents.models import Run, Spending, Step
from agents.models.step_kind import kind_choices
from agents.services.access.lookup import get_or_not_found


class CallFilters(Filters):
    lookups = {
        **{name: name for name in ("agent", "kind", "status", "model", "module", "action")},
        "user": "run__user__in",
    }
    field_order = ["kind", "agent", "user", "status", "tool", "model", "module", "action"]

    kind = forms.ChoiceField(
        label=_("Kind"), required=False, choices=lambda: [("", _("Any")), *kind_choices()]
    )
    status = choice(_("Status"), Step.Status.choices)
    tool = pick(_("Tool"))
    model = pick(_("Model"))
    module = pick(_("Module"))
    action = pick(_("Action"))

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.offer("tool", tool_names())
        for name in ("model", "module", "action"):
            self.offer(name, recent_values(Spending, name))

    def narrow(self, rows: QuerySet[Step]) -> QuerySet[Step]:
        rows = self.within_days(super().narrow(rows), "started_at")
        tool = self.cleaned_data.get("tool")
        return rows.filter(calls_of(tool)) if tool else rows


@admin.register(Step)
class CallAdmin(OwnPagesAdmin):
    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.list_view, "steward_step_changelist"),
            self.route("<step_id>/change/", self.call_view, "steward_step_change"),
        ]

    def list_view(self, request: HttpRequest) -> HttpResponse:
        filters = CallFilters(request.GET)
        rows = Step.objects.defer("input", "output", "error_message", "error_detail")
        rows = rows.prefetch_related(
            Prefetch("run", Run.objects.select_related("user").only("user", "visitor"))
        )
        page = page_of(request, filters.narrow(rows), "started_at")
        return self.page(request, "log/calls", title=_("Calls"), filters=filters, page=page)

    def call_view(self, request: HttpRequest, step_id: str) -> HttpResponse:
        step = get_or_not_found(Step.objects.only("run"), step_id)
        return redirect(f"{link(request, 'admin:steward_run_change', step.run_id)}#step-{step.pk}")
