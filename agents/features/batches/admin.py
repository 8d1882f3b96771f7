"""`run_agent`, an action for any ModelAdmin, and the pages of the bulk runs that it starts."""

import hashlib
import uuid
from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.utils import quote
from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from agents.admin.pages import OwnPagesAdmin, showing_refusals
from agents.admin.spreadsheet import csv_response
from agents.errors import StewardError
from agents.features.batches import running
from agents.features.batches.actions import has_action
from agents.features.batches.models import Batch
from agents.features.batches.records import Record, Source
from agents.features.batches.results import Results
from agents.links import link
from agents.models import Approval
from agents.models.run import ACTIVE
from agents.services.access import Actor, usable_agents
from agents.services.runs.cards import refresh
from agents.services.runs.control import worker_is_alive
from tools.admin.base import admin_page

PAGE_SIZE = 50


class BatchForm(forms.Form):
    token = forms.UUIDField(initial=uuid.uuid4, widget=forms.HiddenInput)
    agent = forms.ChoiceField(label=_("Agent"))
    instruction = forms.CharField(
        label=_("Instruction"), max_length=10_000, widget=forms.Textarea({"rows": 4, "dir": "auto"})
    )
    sent = forms.MultipleChoiceField(error_messages={"required": _("Choose at least one field.")})

    def __init__(self, data: Any, actor: Actor, source: Source, records: Sequence[Record]) -> None:
        super().__init__(data, label_suffix="")
        fields: Any = self.fields
        self.agents = [(spec.name, f"{spec.emoji} {spec.label}") for spec in usable_agents(actor)]
        fields["agent"].choices = [("", _("Choose an agent")), *self.agents]
        self.example = records[0]
        self.offered = [
            (name, capfirst(field.verbose_name), self.example.values.get(name))
            for name, field in source.fields.items()
            if any(name in record.values for record in records)
        ]
        fields["sent"].choices = [(name, label) for name, label, _value in self.offered]
        fields["sent"].initial = [name for name, _label in fields["sent"].choices]


@admin.action(description=_("Run an agent on selected %(verbose_name_plural)s"), permissions=["view"])
def run_agent(
    model_admin: admin.ModelAdmin, request: HttpRequest, rows: QuerySet[Any]
) -> HttpResponse | None:
    actor, source = Actor(request.user), Source(model_admin, request)
    request.current_app = model_admin.admin_site.name
    try:
        records = source.selected(rows)
    except StewardError as error:
        model_admin.message_user(request, error.message, messages.ERROR)
        return None
    form = BatchForm(request.POST if "token" in request.POST else None, actor, source, records)
    if form.is_valid():
        chosen = form.cleaned_data
        try:
            batch = running.start(actor, source, records, fields=chosen.pop("sent"), **chosen)
        except StewardError as error:
            form.add_error(None, error.message)
        else:  # a site of the host's own need not list bulk runs
            page = link(request, "admin:steward_batch_change", batch.pk)
            return redirect(page or reverse("admin:steward_batch_change", args=[batch.pk]))
    context = {"form": form, "records": records, "checkbox": ACTION_CHECKBOX_NAME}
    return admin_page(
        model_admin, request, "admin/steward/batches/start.html", title=_("Run an agent"), **context
    )


@admin.register(Batch)
class BatchAdmin(OwnPagesAdmin):
    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        if not hasattr(request, "steward_sees_batches"):  # the sidebar asks several times
            actor = Actor(request.user)
            sees = actor.reads_logs or (request.user.is_active and running.visible_batches(actor).exists())
            vars(request)["steward_sees_batches"] = sees
        return vars(request)["steward_sees_batches"]

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("", self.list_view, "steward_batch_changelist"),
            self.route("<batch_id>/change/", self.batch_view, "steward_batch_change"),
            self.route("<batch_id>/export/", self.export_view, "steward_batch_export"),
            self.route("<batch_id>/retry/", require_POST(self.retry_view), "steward_batch_retry"),
            self.route("<batch_id>/cancel/", require_POST(self.cancel_view), "steward_batch_cancel"),
        ]

    def list_view(self, request: HttpRequest) -> HttpResponse:
        batches = running.visible_batches(Actor(request.user)).order_by("-created_at")
        page = Paginator(batches.values_list("pk", flat=True), PAGE_SIZE).get_page(request.GET.get("page"))
        listed = batches.filter(pk__in=list(page)).annotate(
            total=Count("rows"),
            succeeded=Count(
                "rows", filter=Q(~has_action("rows__run", done=False), rows__run__status="succeeded")
            ),
            active=Count("rows", filter=Q(rows__run__status__in=ACTIVE)),
        )
        return self.page(
            request, "batches/list", title=_("Bulk runs"), page=page, listed=listed.select_related("user")
        )

    def batch_view(self, request: HttpRequest, batch_id: str) -> HttpResponse:
        """With `seen`, only the part that changes, and nothing while it has not."""
        actor = Actor(request.user)
        batch = running.get_batch(actor, batch_id)
        if "seen" not in request.GET:
            refresh(Approval.objects.filter(run__batch_rows__batch=batch))
        results = Results(actor, batch)
        no_worker = bool(results.active) and not worker_is_alive()
        state = hashlib.sha256(repr([no_worker, [line.state for line in results.lines]]).encode()).hexdigest()
        if request.GET.get("seen") == state:
            return HttpResponse(status=204)
        row_page = f"admin:{batch.model.replace('.', '_')}_change"
        return self.page(
            request,
            "batches/progress" if "seen" in request.GET else "batches/batch",
            title=_("Bulk run of %s") % batch.agent,
            batch=batch,
            results=results,
            lines=[(line, link(request, row_page, quote(line.row.key))) for line in results.lines],
            state=state,
            no_worker=no_worker,
            here=request.path,
            reads_logs=actor.reads_logs,
            may_cancel=running.may_cancel(actor, batch),
            retryable=running.retryable(batch).count() if batch.user_id == request.user.pk else 0,
        )

    def export_view(self, request: HttpRequest, batch_id: str) -> HttpResponse:
        actor = Actor(request.user)
        batch = running.get_batch(actor, batch_id)
        return csv_response(f"{batch.agent}-{batch.created_at:%Y-%m-%d}.csv", *Results(actor, batch).table())

    def retry_view(self, request: HttpRequest, batch_id: str) -> HttpResponse:
        actor = Actor(request.user)
        batch = running.get_batch(actor, batch_id)
        with showing_refusals(request):
            started = running.retry(actor, batch, Source.of(batch, request))
            messages.info(request, _("Rows started again: %d.") % started)
        return redirect(link(request, "admin:steward_batch_change", batch.pk))

    def cancel_view(self, request: HttpRequest, batch_id: str) -> HttpResponse:
        actor = Actor(request.user)
        batch = running.get_batch(actor, batch_id)
        with showing_refusals(request):
            running.cancel(actor, batch)
        return redirect(link(request, "admin:steward_batch_change", batch.pk))
