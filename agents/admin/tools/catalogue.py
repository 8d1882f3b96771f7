"""The tool catalogue. It stands in for the admin pages of `ToolPolicy`, whose permissions it takes."""

from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path
from django.utils.translation import gettext as _

from agents.admin.pages import showing_refusals
from agents.admin.tools.catalogue_forms import JsonForm, PolicyForm, SchemaForm
from agents.errors import NotFound, StewardError
from agents.models import Run
from agents.reports.catalogue import DAYS, Listing, catalogue
from agents.services.access import Actor
from agents.services.access.lookup import get_or_not_found
from agents.services.configuration.inventory import Inventory
from agents.services.configuration.references import TOOL
from agents.services.configuration.tool_rules import (
    TRIAL_AGENT,
    left_over_rules,
    remove_rule,
    set_policy,
    start_trial,
    tool_for_trial,
)
from agents.services.configuration.used_by import used_by
from agents.services.runs.approvals import decide
from agents.services.runs.control import wait_for
from agents.services.runs.describing import describe_run
from tools.admin.base import admin_page
from tools.admin.stale_forms import opened_with
from tools.models import ToolPolicy
from tools.plumbing import jsontext

PAGE_SIZE = 100
WAIT_SECONDS = 15


@admin.register(ToolPolicy)
class ToolCatalogueAdmin(admin.ModelAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        view, prefix = self.admin_site.admin_view, "steward_tools_toolpolicy"
        return [
            path("", view(self.changelist_view), name=f"{prefix}_changelist"),
            path("<str:name>/", transaction.non_atomic_requests(view(self.tool_view)), name=f"{prefix}_tool"),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if "remove_rule" in request.POST:
            return self._remove_rule(request, request.POST["remove_rule"])
        query, inventory = request.GET.get("q", "").strip(), Inventory()
        listings = [
            each
            for name, each in self._catalogue(request, inventory).items()
            if all(word in f"{name} {each.tool.description}".lower() for word in query.lower().split())
        ]
        page = Paginator(listings, PAGE_SIZE).get_page(request.GET.get("page"))
        context = {"listings": page, "query": query, "left_over": left_over_rules(inventory)}
        return self._page(request, "catalogue", title=_("Tool catalogue"), **context)

    def _remove_rule(self, request: HttpRequest, name: str) -> HttpResponse:
        with showing_refusals(request):
            rule = remove_rule(Actor(request.user), name)
            self.log_deletions(request, [rule])  # type: ignore[arg-type]
            self.message_user(request, _("The rule of %s was removed.") % name)
        return redirect(request.path)

    def tool_view(self, request: HttpRequest, name: str) -> HttpResponse:
        listing = self._catalogue(request).get(name)
        if listing is None:
            raise Http404
        actor, tool = Actor(request.user), listing.tool
        run = self._trial(request, name)
        earlier = (run.input.get("data") if run else None) or {}
        earlier = {key: value for key, value in earlier.items() if key not in tool.sensitive}
        schema = tool.get_definition()["function"].get("parameters", {})
        action = request.POST.get("action")
        posted = {action: request.POST}
        forms: dict[Any, Any] = {
            "policy": PolicyForm(
                posted.get("policy"),
                initial={key: getattr(listing.policy, key) for key in PolicyForm.base_fields},
            ),
            "fields": SchemaForm(schema, posted.get("fields"), earlier),
            "json": JsonForm(posted.get("json"), initial={"json": jsontext.dumps(earlier)}),
        }
        with showing_refusals(request):
            if action in ("approve", "reject"):
                decide(actor, request.POST.get("approval"), approve=action == "approve")
                return redirect(request.get_full_path())
            if action in forms and forms[action].is_valid():
                return self._submit(request, listing, forms[action])
        return self._page(
            request,
            "tool",
            title=name,
            listing=listing,
            forms=forms,
            opened_with=opened_with([forms["policy"]]),
            used_by=used_by(TOOL, [name], request),
            schema=jsontext.dumps(schema, indent=2),
            may_change=self.has_change_permission(request),
            no_trial=_why_no_trial(actor, name),
            trial=run and _outcome(actor, wait_for(run, WAIT_SECONDS)),
        )

    def _submit(self, request: HttpRequest, listing: Listing, form: Any) -> HttpResponse:
        actor, name = Actor(request.user), listing.name
        if not isinstance(form, PolicyForm):
            return redirect(f"{request.path}?run={start_trial(actor, name, form.arguments()).pk}#trial")
        policy = set_policy(actor, name, **form.cleaned_data)
        self.log_change(request, policy, self.construct_change_message(request, form, []))
        self.message_user(request, _("The rules of %s were saved.") % name)
        return redirect(request.path)

    def _catalogue(self, request: HttpRequest, inventory: Inventory | None = None) -> dict[str, Listing]:
        if not self.has_view_permission(request):
            raise PermissionDenied
        return catalogue(inventory)

    def _trial(self, request: HttpRequest, name: str) -> Run | None:
        if "run" not in request.GET:
            return None
        try:
            run = get_or_not_found(
                Run.objects.filter(agent=TRIAL_AGENT, user=request.user.pk), request.GET["run"]
            )
        except NotFound:
            raise Http404 from None
        return run if run.spec["direct_tool"] == name else None

    def _page(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        return admin_page(
            self, request, f"admin/steward_tools/toolpolicy/{template}.html", days=DAYS, **context
        )


def _why_no_trial(actor: Actor, name: str) -> str:
    try:
        tool_for_trial(actor, name)
    except StewardError as error:
        return error.message
    return ""


def _outcome(actor: Actor, run: Run) -> dict[str, Any]:
    result = jsontext.dumps(run.data, indent=2) if run.data is not None else ""
    return describe_run(actor, run) | {"result": result, "label": run.get_status_display()}
