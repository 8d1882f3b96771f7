from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.widgets import AdminTextareaWidget
from django.http import HttpRequest
from django.utils.html import format_html
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from agents.services.access import Actor
from agents.services.configuration.inventory import Inventory
from agents.services.configuration.tool_rules import group_obstacle, group_users, save_group
from tools.admin.stale_forms import RefusesStaleForms
from tools.admin.used_by import UsedByAdmin
from tools.models import ToolGroup


class ToolGroupForm(forms.ModelForm):
    actor: Actor

    tools = forms.MultipleChoiceField(
        label=_("Tools"), required=False, widget=forms.CheckboxSelectMultiple({"class": "steward-choices"})
    )

    class Meta:
        widgets = {"description": AdminTextareaWidget({"rows": 3})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # A tool that is missing stays chosen, since its source may only be switched off.
        texts = dict.fromkeys(self.instance.tools, str(_("This tool does not exist at present.")))
        for name, tool in Inventory().tools.items():
            if tool.is_available(self.actor.user):
                texts[name] = Truncator(tool.description).chars(140)
        self.fields["tools"].choices = [  # type: ignore[attr-defined]
            (name, format_html("<b>{}</b> <small>{}</small>", name, text)) for name, text in texts.items()
        ]

    def clean(self) -> None:
        super().clean()
        values = self.cleaned_data
        if values.get("on_demand") and not values.get("description"):
            self.add_error("description", _("The model decides by this text whether to load the tools."))
        edited = ToolGroup(name=values.get("name", self.instance.name), tools=values.get("tools", []))
        if reason := group_obstacle(self.actor, edited):
            raise forms.ValidationError(reason)


@admin.register(ToolGroup)
class ToolGroupAdmin(UsedByAdmin, RefusesStaleForms):
    form = ToolGroupForm
    list_display = ["name", "description", "on_demand", "tool_list"]
    search_fields = ["name", "description"]

    class Media:
        css = {"all": ["steward/admin/setup.css"]}

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request, obj) and not self._obstacle(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_delete_permission(request, obj) and not self._obstacle(request, obj)

    def _obstacle(self, request: HttpRequest, group: ToolGroup | None) -> str:
        """Remembered, because the admin asks many times for one page."""
        known = vars(request).setdefault("steward_group_obstacles", {})
        if group and group.pk not in known:
            known[group.pk] = group_obstacle(Actor(request.user), group)
        return known[group.pk] if group else ""

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, *args, **kwargs)
        form.actor = Actor(request.user)
        return form

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        tools = "tool_list" if obj and not self.has_change_permission(request, obj) else "tools"
        return ["name", "description", "on_demand", tools]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["name"] if obj else []  # agents refer to it by name

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        if super().has_change_permission(request) and (
            reason := self._obstacle(request, context["original"])
        ):
            self.message_user(request, _("You cannot edit it. %s") % reason, messages.WARNING)
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: ToolGroup, form: Any, change: bool) -> None:
        save_group(Actor(request.user), obj)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        deleted, counts, lacking, protected = super().get_deleted_objects(objs, request)
        inventory = Inventory()
        users = [_("Agent: %s") % spec.name for group in objs for spec in group_users(group, inventory)]
        return deleted, counts, lacking, [*protected, *users]

    @admin.display(description=_("tools"))
    def tool_list(self, group: ToolGroup) -> str:
        return ", ".join(group.tools)
