from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from agents.admin.configuration.versions import VersionedAdmin, VersionedForm
from agents.models import MasterPrompt
from agents.models.version import MASTER_PROMPT, Version
from agents.services.access import Actor
from agents.services.configuration import saving
from agents.services.configuration.inventory import Inventory


class MasterPromptForm(VersionedForm):
    text = forms.CharField(
        label=_("Rules for every agent"),
        help_text=_("Added after the prompt and the tone of each agent that uses the master prompt."),
        required=False,
        widget=forms.Textarea({"rows": 16, "dir": "auto"}),
    )


@admin.register(MasterPrompt)
class MasterPromptAdmin(VersionedAdmin):
    """One page for the one row, whether or not it is stored yet."""

    fieldsets = [(None, {"fields": ["text", "note"]})]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        return self.changeform_view(request, "1", extra_context=extra_context)

    def subject_of(self, obj: Any) -> str:
        return MASTER_PROMPT

    def object_for(self, subject: str) -> MasterPrompt:
        return MasterPrompt.objects.first() or MasterPrompt()

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> MasterPrompt:
        return self.object_for(MASTER_PROMPT)

    def require_editor(self, actor: Actor, obj: Any) -> None:
        saving.require_master_prompt_editor(actor)

    def build_form(self, request: HttpRequest, obj: Any, data: Any) -> MasterPromptForm:
        seen = Version.latest_number(MASTER_PROMPT)  # before the text, so that a race errs towards a conflict
        return MasterPromptForm(data, initial={"seen": seen, "text": MasterPrompt.current()})

    def store(self, request: HttpRequest, form: Any, obj: Any) -> HttpResponse:
        text, note, seen = map(form.value, ("text", "note", "seen"))
        saving.save_master_prompt(Actor(request.user), text, note=note, seen=seen)
        self.message_user(request, _("The master prompt is saved. New runs use it."), "success")
        return redirect(self.url("changelist"))

    def page_context(self, request: HttpRequest, form: Any, obj: Any) -> dict[str, Any]:
        return super().page_context(request, form, obj) | {
            "title": capfirst(self.opts.verbose_name),
            "versions_url": self.url("versions", MASTER_PROMPT),
            "used_by": [spec.label for spec in Inventory().agents.values() if spec.use_master_prompt],
            "show_save_and_continue": False,
        }
