"""The cost report."""

from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _

from agents.accounting.totals import today
from agents.admin.log.filters import Filters, pick, recent_values
from agents.admin.pages import OwnPagesAdmin
from agents.admin.spreadsheet import csv_response
from agents.models import Spending
from agents.reports.spending import COUNTS, totals

MAX_ROWS_SHOWN = 500
LABELS = {
    "day": _("Day"),
    "agent": _("Agent"),
    "user": _("User"),
    "model": _("Model"),
    "preset": _("Preset"),
    "module": _("Module"),
    "action": _("Action"),
}


class SpendingFilters(Filters):
    lookups = {
        "agent": "agent",
        "model": "model",
        "user": "user__in",
        "since": "day__gte",
        "until": "day__lte",
    }
    field_order = ["by", "since", "until", "agent", "user", "model"]

    by = forms.MultipleChoiceField(
        label=_("One row for each"), choices=LABELS, required=False, widget=forms.CheckboxSelectMultiple
    )
    model = pick(_("Model"))

    def __init__(self, data: Any) -> None:
        data = data.copy()
        if "since" not in data:  # the form was not sent, so this is a first visit or a link
            data["since"] = today().replace(day=1).isoformat()
            data.setlistdefault("by", ["agent"])
        super().__init__(data)
        self.offer("model", recent_values(Spending, "model"))


@admin.register(Spending)
class SpendingAdmin(OwnPagesAdmin):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("steward.view_budget") or super().has_view_permission(request)

    def get_urls(self) -> list[URLPattern]:
        return [self.route("", self.report_view, "steward_spending_changelist")]

    def report_view(self, request: HttpRequest) -> HttpResponse:
        filters = SpendingFilters(request.GET)
        rows = filters.narrow(Spending.objects.all())
        by = [name for name in LABELS if name in filters.cleaned_data.get("by", ())]
        if "csv" in request.GET and filters.is_valid():
            return _download(rows, by)
        report = totals(rows, by) if by else []
        if "day" not in by:
            report.sort(key=lambda row: -row["known_cost"])
        return self.page(
            request,
            "costs/spending",
            title=_("Spending"),
            filters=filters,
            headings=[LABELS[name] for name in by],
            report=[([row[name] for name in by], row) for row in report[:MAX_ROWS_SHOWN]],
            not_shown=max(0, len(report) - MAX_ROWS_SHOWN),
            total=totals(rows, [])[0],
            csv_url=f"?{filters.data.urlencode()}&csv",  # type: ignore[attr-defined]
        )


def _download(rows: QuerySet[Spending], by: list[str]) -> HttpResponse:
    columns = [*by, *COUNTS, "cost", "known_cost"]
    return csv_response(
        "spending.csv", columns, ([_cell(row, name) for name in columns] for row in totals(rows, by))
    )


def _cell(row: dict[str, Any], name: str) -> Any:
    if isinstance(row[name], Decimal):
        return row[name].normalize()
    return "unknown" if name == "cost" else row[name]
