"""The list of runs."""

import re
import uuid
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Left
from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _

from agents.accounting.totals import working_ms
from agents.admin.log.filters import Filters, calls_of, choice, pick, tool_names
from agents.admin.log.paging import page_of
from agents.admin.log.run_page import RunPage
from agents.feature import features
from agents.models import Run, Step
from agents.services.runs.control import worker_is_alive

SEARCH_REACH = 50_000
ORIGINS = ("admin", "api", "chat", "code", "mcp", "openai", "playground", "terminal", "title")
LONG_TEXTS = ("message", "answer", "input", "data", "error_message", "error_detail", "feedback_comment")


class RunFilters(Filters):
    lookups = {
        **{name: name for name in ("agent", "status", "feedback", "via", "conversation")},
        "user": "user__in",
    }
    field_order = ["q", "agent", "user", "status", "tool", "feedback", "via"]

    q = forms.CharField(
        label=_("Search"),
        required=False,
        max_length=200,
        widget=forms.TextInput({"type": "search", "placeholder": _("Message, answer, comment or id")}),
    )
    status = choice(_("Status"), (dict(Run.Status.choices) | {"waiting": _("Waiting")}).items())
    tool = pick(_("Tool"))
    feedback = choice(_("Feedback"), Run._meta.get_field("feedback").choices or ())
    via = pick(_("Started from"))
    conversation = forms.UUIDField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.offer("tool", tool_names())
        self.offer("via", [*ORIGINS, *(via for each in features() for via in each.origins)])

    def narrow(self, rows: QuerySet[Run]) -> QuerySet[Run]:
        rows = self.within_days(super().narrow(rows), "created_at")
        if tool := self.cleaned_data.get("tool"):
            rows = rows.filter(Exists(Step.objects.filter(calls_of(tool), run=OuterRef("pk"))))
        return rows


@admin.register(Run)
class RunAdmin(RunPage):
    def get_urls(self) -> list[URLPattern]:
        return [self.route("", self.list_view, "steward_run_changelist"), *super().get_urls()]

    def list_view(self, request: HttpRequest) -> HttpResponse:
        filters = RunFilters(request.GET)
        rows = filters.narrow(Run.objects.select_related("user").defer(*LONG_TEXTS))
        rows, search = _searching(rows, filters.cleaned_data.get("q", ""))
        rows = rows.annotate(asked=Left("message", 200), answered=Left("answer", 200))
        page = page_of(request, rows, "created_at", search, SEARCH_REACH)
        listed = [(run, working_ms(run) if run.finished else None) for run in page.rows]
        context = {"filters": filters, "page": page, "listed": listed, "no_worker": not worker_is_alive()}
        return self.page(request, "log/runs", title=_("Runs"), **context)


def _searching(rows: QuerySet[Run], text: str) -> tuple[QuerySet[Run], Q]:
    """Never in arguments or data, where a guess would confirm a masked value."""
    digits = text.replace("-", "")
    if re.fullmatch(r"[0-9a-fA-F]{8,32}", digits):
        by_id = rows.filter(pk__range=[uuid.UUID(digits.ljust(32, filler)) for filler in "0f"])
        if by_id.exists():
            return by_id, Q()
    found = Q(message__icontains=text) | Q(answer__icontains=text) | Q(feedback_comment__icontains=text)
    return rows, found if text else Q()
