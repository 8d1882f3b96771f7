from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.decorators import method_decorator
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables

from agents.admin.connections.base import ConnectionAdmin
from agents.models import Provider
from agents.providers import KINDS
from agents.services.access import Actor
from agents.services.configuration.providers import check_provider, save_provider
from tools.admin.base import is_superuser
from tools.admin.secret_fields import SecretFormField


class KindSelect(forms.Select):
    class Media:
        js = ["steward/admin/provider-kind.js"]

    def create_option(self, name: str, value: Any, *args: Any, **kwargs: Any) -> dict[str, Any]:
        option = super().create_option(name, value, *args, **kwargs)
        option["attrs"]["data-address"] = KINDS[value].base_url if value in KINDS else ""
        if value in KINDS and KINDS[value].example_url:
            option["attrs"] |= {"data-example": KINDS[value].example_url, "data-hint": KINDS[value].url_hint}
        return option


class ProviderForm(forms.ModelForm):
    actor: Actor

    api_key = SecretFormField(
        r"^[!-~]*\Z",
        label=_("API key"),
        help_text=_("Stored encrypted and never shown again. Leave it empty to keep the stored key."),
        hint=_("Enter the key again only to change it."),
        invalid=_("A key has no spaces or special characters. Copy it again."),
    )
    remove_key = forms.BooleanField(label=_("Remove the stored key"), required=False)

    class Meta:
        widgets = {"kind": KindSelect}
        help_texts = {
            "base_url": _(
                "Filled in for the kinds that have a usual one. Changing it clears the stored key."
            ),
            "api_key_env": _(
                "A variable that holds the key, instead of storing it. Only a superuser sets this."
            ),
        }

    def _post_clean(self) -> None:
        super()._post_clean()  # type: ignore[misc]
        try:
            check_provider(self.actor, self.instance)
        except ValidationError as error:
            self.add_error(None, error)
        if self.cleaned_data.get("api_key") and self.instance.uses_identity:
            self.add_error("api_key", _("This kind signs in as the machine, and takes no key."))
        elif self.cleaned_data.get("api_key") and self.instance.api_key_env:
            self.add_error("api_key", _("Give a key or an environment variable, not both."))


@admin.register(Provider)
class ProviderAdmin(ConnectionAdmin):
    form = ProviderForm
    list_display = ["name", "kind", "address", "key_state"]
    search_fields = ["name", "base_url"]

    @method_decorator([sensitive_post_parameters(), sensitive_variables()])
    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return super().changeform_view(request, *args, **kwargs)

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, *args, **kwargs)
        form.actor = Actor(request.user)
        return form

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["key_state", *([] if is_superuser(request) else ["api_key_env"])]

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        editable = obj is None or self.has_change_permission(request, obj)
        shown = {
            "key_state": obj,
            "api_key": editable,
            "remove_key": editable and obj and obj.encrypted_key,
            "api_key_env": True,
        }
        return [
            (None, {"fields": ["name", "kind", "base_url", "max_concurrent"]}),
            (_("Key"), {"fields": [name for name, wanted in shown.items() if wanted]}),
        ]

    def save_model(self, request: HttpRequest, obj: Provider, form: Any, change: bool) -> None:
        key = form.cleaned_data["api_key"] or ("" if form.cleaned_data["remove_key"] else None)
        if save_provider(Actor(request.user), obj, key):
            text = _("The address changed, so the stored key was cleared. Enter the key for the new address.")
            self.message_user(request, text, messages.WARNING)
        if not change and request.user.has_perm("steward.add_preset"):
            address = reverse(f"{self.admin_site.name}:steward_preset_add")
            text = _("Next, add a preset that names one of its models.")
            link = format_html('<a href="{}?provider={}">{}</a>', address, obj.pk, text)
            self.message_user(request, link)

    @admin.display(description=_("address"))
    def address(self, provider: Provider) -> str:
        return provider.address

    @admin.display(description=_("key"))
    def key_state(self, provider: Provider) -> Any:
        if provider.uses_identity:
            return _("This machine's identity")
        if provider.api_key_env:
            return _("From the variable %s") % provider.api_key_env
        if provider.encrypted_key:
            return _("Stored")
        return _("Missing") if provider.kind in KINDS and KINDS[provider.kind].needs_key else _("None")
