"""What the pages of providers and presets share: their test button, and the notice about the demo."""

from functools import partial
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from agents.services.access import Actor
from agents.services.configuration.providers import try_connection
from agents.services.site.setup import demo_is_active
from tools.admin.stale_forms import RefusesStaleForms


class ConnectionAdmin(RefusesStaleForms):
    change_form_template = "admin/steward/connections/change_form.html"
    change_list_template = "admin/steward/connections/change_list.html"

    class Media:
        css = {"all": ["steward/admin/setup.css"]}

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"demo": demo_is_active(), **(extra_context or {})})

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        row = context["original"]
        context["demo"] = row is not None and getattr(row, "provider", row).kind == "demo"
        return super().render_change_form(request, context, *args, **kwargs)

    def response_add(self, request: HttpRequest, obj: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        return self._tested(request, obj, super().response_add(request, obj, *args, **kwargs))

    def response_change(self, request: HttpRequest, obj: Any) -> HttpResponse:
        return self._tested(request, obj, super().response_change(request, obj))

    def _tested(self, request: HttpRequest, row: Any, response: HttpResponse) -> HttpResponse:
        if "_test" not in request.POST:
            return response
        # A model can take a minute to answer, and no transaction should wait for it.
        transaction.on_commit(partial(self._report, request, row))
        return redirect(f"{self.admin_site.name}:steward_{self.opts.model_name}_change", row.pk)

    def _report(self, request: HttpRequest, row: Any) -> None:
        for check in try_connection(Actor(request.user), row):
            self.message_user(request, check.text, messages.SUCCESS if check.ok else messages.ERROR)
