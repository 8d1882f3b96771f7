"""The pages of a row that can be named say what uses it, and what would lose it."""

from collections.abc import Iterable
from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest
from django.template.response import TemplateResponse
from django.utils.translation import gettext as _

from tools import naming, registry
from tools.admin.stale_forms import RefusesStaleForms


class UsedByAdmin(admin.ModelAdmin):
    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        response = super().render_change_form(request, context, *args, **kwargs)
        if context["original"] is None:
            return response
        # Read again, because a form that was refused has left its values on the object.
        return _with_uses(request, response, "change", self.model.objects.filter(pk=context["original"].pk))

    def render_delete_form(self, request: HttpRequest, context: Any) -> Any:
        return _with_uses(
            request, super().render_delete_form(request, context), "delete", [context["object"]]
        )

    def response_action(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        response: Any = super().response_action(request, *args, **kwargs)
        if isinstance(response, TemplateResponse) and "deletable_objects" in (response.context_data or {}):
            return _with_uses(request, response, "delete", (response.context_data or {})["queryset"])
        return response


class SourceAdmin(UsedByAdmin, RefusesStaleForms):
    """A source also takes tools away when it is switched off, or one of them is unticked."""

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if stored := self.model.objects.filter(pk=obj.pk).first():
            offered, moves = registry.all_tools(include_disabled=True), naming.keeper.moves(stored, obj)
            uses = naming.keeper.uses([stored], request)
            form.uses_before = {moves[name]: uses[name] for name in uses if name in offered}
        super().save_model(request, obj, form, change)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        before = getattr(form, "uses_before", {})
        offered = registry.all_tools(include_disabled=True) if before else {}
        for name, mentions in before.items():
            if name not in offered and (users := "; ".join(each.text for each in mentions if each.loses)):
                text = _("The tool %(name)s is no longer offered. These do without it: %(users)s.")
                self.message_user(request, text % {"name": name, "users": users}, messages.WARNING)


def _with_uses(request: HttpRequest, response: Any, page: str, rows: Iterable[Any]) -> Any:
    """Our template extends whichever one the page has, so a host's own still applies."""
    response.context_data |= {
        "usual_page": response.resolve_template(response.template_name),
        "used_by": naming.keeper.uses(list(rows), request),
    }
    response.template_name = f"admin/steward_tools/used_by/{page}.html"
    return response
