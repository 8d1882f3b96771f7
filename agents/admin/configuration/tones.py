from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from agents.admin.configuration.service_admin import ServiceAdmin, ServiceForm
from agents.models import Tone
from agents.services.access import Actor
from agents.services.configuration import saving
from tools.admin.used_by import UsedByAdmin


class ToneForm(ServiceForm):
    label = forms.CharField(label=_("Label"), help_text=_("What the agent form calls it."), max_length=100)
    key = forms.SlugField(
        label=_("Key"), help_text=_("How code and configuration files name it. It cannot change later.")
    )
    prompt = forms.CharField(
        label=_("Prompt"),
        help_text=_(
            "How to write, for example “Answer in two sentences.” It follows the agent's own prompt."
        ),
        widget=forms.Textarea({"rows": 6, "dir": "auto"}),
    )


@admin.register(Tone)
class ToneAdmin(UsedByAdmin, ServiceAdmin):
    list_display = ["label", "key", "excerpt"]
    search_fields = ["label", "key", "prompt"]
    fieldsets = [(None, {"fields": ["label", "key", "prompt"]})]

    @admin.display(description=_("prompt"))
    def excerpt(self, tone: Tone) -> str:
        return Truncator(tone.prompt).chars(120)

    def require_editor(self, actor: Actor, obj: Tone) -> None:
        saving.require_tone_editor(actor, obj.key)

    def build_form(self, request: HttpRequest, obj: Any, data: Any) -> ToneForm:
        form = ToneForm(data, initial=forms.model_to_dict(obj) if obj else {})
        form.fields["key"].disabled = obj is not None
        return form

    def store(self, request: HttpRequest, form: Any, obj: Any) -> HttpResponse:
        values = {name: form.value(name) for name in form.fields}
        saved = saving.save_tone(Actor(request.user), values, tone=obj)
        return self.respond_saved(request, form, saved, added=obj is None)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Agents in code protect their tone too."""
        deleted, counts, lacking, protected = super().get_deleted_objects(objs, request)
        users = [name for tone in objs for name in saving.tone_users(tone)]
        return deleted, counts, lacking, protected or users

    def delete_model(self, request: HttpRequest, obj: Tone) -> None:
        saving.delete_tone(Actor(request.user), obj)
