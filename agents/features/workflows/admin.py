"""The pages of workflows. They are those of agents, with steps in the place of a prompt and tools."""

from functools import cached_property
from typing import Any

from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import URLPattern
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from agents.admin.configuration.agents import AgentAdmin
from agents.features.workflows import diagram
from agents.features.workflows.checking import Checker
from agents.features.workflows.editor import FIELDSETS, WorkflowForm
from agents.features.workflows.models import Workflow
from agents.features.workflows.shape import MAX_STEPS
from agents.models import Agent


@admin.register(Workflow)
class WorkflowAdmin(AgentAdmin):
    change_list_template = "admin/steward/workflows/list.html"
    agent_form = WorkflowForm
    fieldsets = FIELDSETS
    among = ~Q(steps=[])
    list_display = ["summary", "step_keys", "audience", "active"]
    list_filter = ["audience", "active"]

    @cached_property
    def of_agents(self) -> AgentAdmin:
        """Its permissions apply."""
        return AgentAdmin(Agent, self.admin_site)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.of_agents.has_view_permission(request, obj)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.of_agents.has_add_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.of_agents.has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.of_agents.has_delete_permission(request, obj)

    def get_urls(self) -> list[URLPattern]:
        check = require_POST(self.check_view)
        return [
            self.route("check/", check, "check"),
            self.route("<int:pk>/check/", check, "check"),
            *super().get_urls(),
        ]

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> Any:
        return ChangeList

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"title": _("Workflows"), **(extra_context or {})})

    @admin.display(description=_("workflow"))
    def summary(self, row: Agent) -> str:
        return super().summary(row)

    @admin.display(description=_("steps"))
    def step_keys(self, row: Agent) -> str:
        return " → ".join(str(step.get("key")) for step in row.steps[:6]) + " …" * (len(row.steps) > 6)

    def page_context(self, request: HttpRequest, form: Any, obj: Any) -> dict[str, Any]:
        form.fields["steps"].widget.attrs["data-check"] = self.url("check", *([obj.pk] if obj else []))
        return super().page_context(request, form, obj) | {"takes_data": True}

    def respond_saved(self, request: HttpRequest, form: Any, saved: Any, added: bool) -> HttpResponse:
        return super().respond_saved(request, form, Workflow.objects.get(pk=saved.pk), added)

    def check_view(self, request: HttpRequest, pk: int | None = None) -> HttpResponse:
        """The drawing of the steps as they stand in the form, and the mistakes of each."""
        if not (self.has_view_permission(request) if pk else self.has_add_permission(request)):
            raise PermissionDenied
        row = get_object_or_404(Agent, pk=pk) if pk else None
        form: Any = self.build_form(request, row, None)
        try:
            steps = form.fields["steps"].read(request.POST.get("steps"))[:MAX_STEPS]
        except ValidationError as error:
            return JsonResponse({"error": error.messages[0]}, status=400)
        checker = Checker(
            row.name if row else request.POST.get("name", ""), form.inventory, row.steps if row else ()
        )
        return JsonResponse({"diagram": diagram.draw(steps), "problems": checker.problems(steps)})
