"""`run_agent`, an action for any ModelAdmin, and the pages of the bulk runs that it starts."""

import hashlib
import re
from collections import Counter
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME
from django.contrib.admin.utils import quote
from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from agents.admin.pages import OwnPagesAdmin, showing_refusals
from agents.admin.spreadsheet import csv_response
from agents.errors import Invalid, StewardError
from agents.features.batches import running, write_back
from agents.features.batches.actions import has_action
from agents.features.batches.forms import BatchForm, CapForm
from agents.features.batches.models import Batch, BatchRow
from agents.features.batches.results import Results
from agents.features.batches.selection import selected, source_of
from agents.features.records import Result, Source
from agents.links import link
from agents.models import Approval
from agents.models.money import money_text
from agents.models.run import ACTIVE
from agents.services.access import Actor
from agents.services.configuration.job_budgets import standing
from agents.services.runs.cards import refresh
from agents.services.runs.control import worker_is_alive
from tools.admin.base import admin_page

PAGE_SIZE = 50
REFUSALS_NAMED = 5
_RUN_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@admin.action(description=_("Run an agent on selected %(verbose_name_plural)s"), permissions=["view"])
def run_agent(
    model_admin: admin.ModelAdmin, request: HttpRequest, rows: QuerySet[Any]
) -> HttpResponse | None:
    actor, source = Actor(request.user), Source(model_admin, request)
    request.current_app = model_admin.admin_site.name
    try:
        records = selected(source, rows)
    except StewardError as error:
        model_admin.message_user(request, error.message, messages.ERROR)
        return None
    form = BatchForm(request.POST if "token" in request.POST else None, actor, source, records)
    if form.is_valid() and "estimate" not in request.POST:
        chosen = {
            name: form.cleaned_data[name] for name in ("token", "agent", "instruction", "cost", "tokens")
        }
        chosen |= {"fields": form.cleaned_data["sent"], "write_back": form.write_back}
        try:
            batch = running.start(actor, source, records, **chosen)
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
            self.route("<batch_id>/apply/", require_POST(self.apply_view), "steward_batch_apply"),
            self.route("<batch_id>/cap/", require_POST(self.cap_view), "steward_batch_cap"),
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
        unreviewed = _review(request, batch, results)
        proposed = [
            line.row.run_id for line in results.lines if line.result and line.result.status == "proposed"
        ]
        cap = standing(batch.job)
        limits = cap and {"cost": money_text(cap.budget.cost), "tokens": cap.budget.tokens}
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
            unreviewed=unreviewed,
            proposed=proposed,
            # Each proposal is checked by a form, so a long table is asked for less often.
            pause=1000 + 25 * sum(bool(line.result) for line in results.lines),
            cap=cap,
            cap_form=CapForm(initial=limits, label_suffix="") if cap and actor.owns(batch) else None,
        )

    def export_view(self, request: HttpRequest, batch_id: str) -> HttpResponse:
        actor = Actor(request.user)
        batch = running.get_batch(actor, batch_id)
        results = Results(actor, batch)
        _review(request, batch, results)
        return csv_response(f"{batch.agent}-{batch.created_at:%Y-%m-%d}.csv", *results.table())

    def retry_view(self, request: HttpRequest, batch_id: str) -> HttpResponse:
        actor = Actor(request.user)
        batch = running.get_batch(actor, batch_id)
        with showing_refusals(request):
            started = running.retry(actor, batch, source_of(batch, request))
            messages.info(request, _("Rows started again: %d.") % started)
        return redirect(link(request, "admin:steward_batch_change", batch.pk))

    def cancel_view(self, request: HttpRequest, batch_id: str) -> HttpResponse:
        actor = Actor(request.user)
        batch = running.get_batch(actor, batch_id)
        with showing_refusals(request):
            running.cancel(actor, batch)
        return redirect(link(request, "admin:steward_batch_change", batch.pk))

    def apply_view(self, request: HttpRequest, batch_id: str) -> HttpResponse:
        """`all` lists the runs that the page showed, in one value, since Django limits a form's fields."""
        batch = running.get_batch(Actor(request.user), batch_id)
        runs = _RUN_ID.findall(request.POST.get("all") or " ".join(request.POST.getlist("run")))
        with showing_refusals(request):
            if not runs:
                raise Invalid("invalid_request", str(_("Select the rows to apply first.")))
            _report(request, write_back.apply(source_of(batch, request), batch, runs))
        return redirect(link(request, "admin:steward_batch_change", batch.pk))

    def cap_view(self, request: HttpRequest, batch_id: str) -> HttpResponse:
        actor, form = Actor(request.user), CapForm(request.POST)
        batch = running.get_batch(actor, batch_id)
        with showing_refusals(request):
            for field in form:
                if field.errors:
                    raise Invalid("invalid_request", f"{field.label}: {field.errors[0]}")
            running.change_cap(actor, batch, **form.cleaned_data)
            has_cap = any(form.cleaned_data.values())
            messages.info(request, _("The cap was changed.") if has_cap else _("The cap was removed."))
        return redirect(link(request, "admin:steward_batch_change", batch.pk))


def _review(request: HttpRequest, batch: Batch, results: Results) -> str:
    """Returns why nothing can be written back, if that is so."""
    try:
        if batch.write_back:
            write_back.review(source_of(batch, request), batch, results.lines)
    except StewardError as error:
        return error.message
    return ""


def _report(request: HttpRequest, done: list[tuple[BatchRow, Result]]) -> None:
    if not done:
        messages.info(request, _("These rows have been applied already."))
        return
    counts = Counter(result.status for _row, result in done)
    kept = sum(any(each.state == "kept" for each in result.changes) for _row, result in done)
    parts = [_("Rows written: %d.") % counts["written"]]
    parts += [_("Rows in which a field was kept, because it was changed meanwhile: %d.") % kept] * bool(kept)
    parts += [_("Rows refused: %d.") % counts["refused"]] * bool(counts["refused"])
    messages.add_message(request, messages.WARNING if parts[1:] else messages.SUCCESS, " ".join(parts))
    # The table cannot foresee a refusal that comes from saving.
    for row, result in [each for each in done if each[1].error][:REFUSALS_NAMED]:
        messages.error(request, f"{row.label}: {result.error}")
