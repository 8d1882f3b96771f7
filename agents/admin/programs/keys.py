from datetime import datetime
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import get_user_model
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from agents.admin.programs.new_secrets import NewSecretAdmin
from agents.definitions import catalog
from agents.models import ApiKey
from agents.models.api_key import SCOPES
from agents.services.access import Actor, usable_agents
from agents.services.access.keys import create_key, revoke_key
from tools.admin.base import is_superuser

CHECKBOXES = forms.CheckboxSelectMultiple({"class": "steward-choices"})


class KeyForm(forms.ModelForm):
    scopes = forms.MultipleChoiceField(
        label=_("Scopes"),
        choices=lambda: [(name, format_html("<b>{}</b>: {}", name, text)) for name, text in SCOPES.items()],
        initial=["run"],
        widget=CHECKBOXES,
        help_text=_("Scopes narrow what the user may do. They never add a right."),
    )

    class Meta:
        help_texts = {
            "name": _("What the key is for."),
            "user": _("The key acts as this user."),
            "expires_at": _("Leave it empty for a key that works until it is revoked."),
        }

    def clean_user(self) -> Any:
        if not self.cleaned_data["user"].is_active:
            raise forms.ValidationError(_("This user is inactive, so a key would not work."))
        return self.cleaned_data["user"]

    def clean_expires_at(self) -> datetime | None:
        if (moment := self.cleaned_data["expires_at"]) and moment <= timezone.now():
            raise forms.ValidationError(_("Choose a time in the future."))
        return moment


@admin.register(ApiKey)
class ApiKeyAdmin(NewSecretAdmin):
    """A key is never edited, so that what it may do cannot grow after it was handed out."""

    form = KeyForm
    change_form_template = "admin/steward/programs/key_form.html"
    secret_template = "admin/steward/programs/new_key.html"
    list_display = ["__str__", "user", "state", "scope_list", "agent_list", "expires_at", "last_used_at"]
    list_select_related = ["user"]
    ordering = ["-created_at"]
    search_fields = ["name", "prefix", f"user__{get_user_model().USERNAME_FIELD}"]
    actions = ["revoke"]

    class Media:
        css = {"all": ["steward/admin/setup.css"]}

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_revoke_permission(self, request: HttpRequest) -> bool:
        return self.has_add_permission(request) or super().has_change_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_add_permission(request) or super().has_view_permission(request, obj)

    def get_queryset(self, request: HttpRequest) -> QuerySet[ApiKey]:
        keys = super().get_queryset(request)
        return keys if is_superuser(request) else keys.filter(user=request.user)

    def get_autocomplete_fields(self, request: HttpRequest) -> list[str]:
        users = get_user_model()
        listed = self.admin_site.is_registered(users)
        return ["user"] if listed and self.admin_site.get_model_admin(users).search_fields else []

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        if obj:
            times = ["created_at", "expires_at", "revoked_at", "last_used_at"]
            return ["name", "prefix", "user", "state", "scope_list", "agent_list", *times]
        return ["name", *(["user"] if is_superuser(request) else []), "scopes", "agents", "expires_at"]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name != "agents":
            return super().formfield_for_dbfield(db_field, request, **kwargs)
        specs = catalog.all_specs() if is_superuser(request) else usable_agents(Actor(request.user))
        return forms.MultipleChoiceField(
            label=_("Agents"),
            choices=[(spec.name, f"{spec.emoji} {spec.label}") for spec in specs],
            required=False,
            widget=CHECKBOXES,
            help_text=db_field.help_text,
        )

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        return {"user": request.user.pk}

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        key = context["original"]
        context |= {
            "show_save_and_continue": False,
            "show_save_and_add_another": False,
            "may_revoke": key and not key.revoked_at and self.has_revoke_permission(request),
        }
        return super().render_change_form(request, context, *args, **kwargs)

    def save_form(self, request: HttpRequest, form: Any, change: bool) -> ApiKey:
        form.save(commit=False)
        values = {"user": request.user} | form.cleaned_data
        return create_key(Actor(request.user), **values, secret=self.new_secret(request))[0]

    def write_secret(self, random: bytes) -> str:
        return ApiKey.write_secret(random)

    def has_secret(self, obj: ApiKey, secret: str) -> bool:
        return obj.revoked_at is None and obj.digest == ApiKey.digest_of(secret)

    def secret_title(self, obj: ApiKey) -> Any:
        return _("Your new API key")

    @admin.action(description=_("Revoke the selected API keys"), permissions=["revoke"])
    def revoke(self, request: HttpRequest, queryset: QuerySet[ApiKey]) -> None:
        keys = list(queryset.filter(revoked_at=None))
        for key in keys:
            revoke_key(Actor(request.user), key)
            self.log_change(request, key, str(_("Revoked.")))
        self.message_user(request, _("Keys revoked: %d.") % len(keys))

    @admin.display(description=_("state"))
    def state(self, key: ApiKey) -> Any:
        if not key.is_valid:
            return _("Revoked") if key.revoked_at else _("Expired")
        return _("Valid") if key.user.is_active else _("Its user is inactive")

    @admin.display(description=_("scopes"))
    def scope_list(self, key: ApiKey) -> str:
        return ", ".join(key.scopes)

    @admin.display(description=_("agents"))
    def agent_list(self, key: ApiKey) -> Any:
        return ", ".join(key.agents) or _("All")
