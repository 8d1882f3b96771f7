from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.views.main import ChangeList
from django.http import HttpRequest
from django.utils.html import escape
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from agents.links import link
from agents.models.published_tool import PublishedTool
from agents.services.access import Actor
from agents.services.configuration.publishing import publishable_tools
from tools import registry
from tools.admin.stale_forms import RefusesStaleForms


class PublishedToolForm(forms.ModelForm):
    def clean(self) -> dict[str, Any] | None:
        if self.cleaned_data.get("audience") == "groups" and not self.cleaned_data.get("groups"):
            self.add_error("groups", _("Choose at least one group."))
        return super().clean()


class PublishedToolList(ChangeList):
    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        usable = registry.all_tools()
        for row in self.result_list:
            row.usable = row.tool in usable


@admin.register(PublishedTool)
class PublishedToolAdmin(RefusesStaleForms):
    form = PublishedToolForm
    fields = ["tool", "alias", "audience", "groups", "active"]
    list_display = ["tool", "alias", "audience", "active", "is_usable"]
    list_filter = ["active", "audience"]
    search_fields = ["tool", "alias"]
    filter_horizontal = ["groups"]

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return PublishedToolList

    @admin.display(description=_("tool exists and is on"), boolean=True)
    def is_usable(self, row: Any) -> bool:
        return row.usable

    def has_change_permission(self, request: HttpRequest, obj: PublishedTool | None = None) -> bool:
        if not super().has_change_permission(request, obj):
            return False
        return obj is None or obj.tool in publishable_tools(Actor(request.user))

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        if db_field.name != "tool":
            return super().formfield_for_dbfield(db_field, request, **options)
        tools = publishable_tools(Actor(request.user)).values()
        choices = [(tool.name, Truncator(f"{tool.name}: {tool.description}").chars(80)) for tool in tools]
        text = _("You can publish the tools that you may use yourself.")
        if address := link(request, "steward:mcp"):
            note = _("MCP clients find them at %s") % escape(request.build_absolute_uri(address))
        else:
            note = str(_("No client can reach them until the site's URLs include agents.urls."))
        return forms.ChoiceField(
            label=_("Tool"), choices=[("", "---------"), *choices], help_text=f"{text} {note}"
        )
