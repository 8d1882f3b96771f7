"""What the admin pages of HTTP tools and MCP servers share."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.widgets import AdminTextareaWidget
from django.contrib.auth.models import Permission
from django.db import models
from django.http import HttpRequest, HttpResponse
from django.utils.decorators import method_decorator
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables

from tools import secrets
from tools.admin.base import KeepingSelect, SuperuserWrites
from tools.admin.secret_fields import SecretFormField
from tools.admin.used_by import SourceAdmin
from tools.models.remote_sources import SECRET_FIELDS, RemoteSource

SECRET_INPUTS = ("new_secret", "new_second_secret", "remove_secrets")
CREDENTIALS: Any = (_("Credentials"), {"fields": ["sign_in", "headers", "stored_secrets", *SECRET_INPUTS]})


def _permission_choices() -> list[tuple[str, str]]:
    rows = Permission.objects.values_list("content_type__app_label", "codename", "name")
    return [("", "---------"), *((f"{app}.{codename}", f"{app} | {name}") for app, codename, name in rows)]


def _secret_input(label: Any, help_text: Any) -> forms.Field:
    return SecretFormField(
        r"^[ -~]*\Z",
        label=label,
        help_text=help_text,
        hint=_("Enter the secret again only to change it."),
        invalid=_("A header can hold only plain ASCII characters."),
    )


class RemoteSourceForm(forms.ModelForm):
    new_secret = _secret_input(
        _("Secret"), _("Fills in {secret}. Stored encrypted and never shown. Leave it empty to keep it.")
    )
    new_second_secret = _secret_input(
        _("Second secret"), _("Fills in {second_secret}, for a server that wants two.")
    )
    remove_secrets = forms.BooleanField(label=_("Remove the stored secrets"), required=False)

    def save(self, commit: bool = True) -> Any:
        for name in SECRET_FIELDS:
            entered = self.cleaned_data[f"new_{name}"]
            if entered or self.cleaned_data["remove_secrets"]:
                setattr(self.instance, name, secrets.encrypt(entered))
        return super().save(commit)


class SourceInline(SuperuserWrites, admin.TabularInline):
    extra = 0

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True  # the source's own page has checked


class RemoteSourceAdmin(SuperuserWrites, SourceAdmin):
    form = RemoteSourceForm
    formfield_overrides = {models.TextField: {"widget": AdminTextareaWidget({"rows": 3})}}
    readonly_fields = ["stored_secrets"]
    search_fields = ["name", "url"]

    class Media:
        css = {"all": ["steward/admin/remote-sources.css"]}

    @method_decorator([sensitive_post_parameters(), sensitive_variables()])
    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return super().changeform_view(request, *args, **kwargs)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name in ("permission", "approver_permission"):
            kwargs["widget"] = KeepingSelect(choices=_permission_choices())
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        hidden = () if self.has_change_permission(request, obj) else SECRET_INPUTS
        return [
            (title, {**options, "fields": [name for name in options["fields"] if name not in hidden]})
            for title, options in super().get_fieldsets(request, obj)
        ]

    def save_model(self, request: HttpRequest, obj: RemoteSource, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if obj.lacks_secret:
            message = _("“%(name)s” cannot be used until you enter its secret.") % {"name": obj}
            self.message_user(request, message, messages.WARNING)

    @admin.display(description=_("stored secrets"))
    def stored_secrets(self, source: RemoteSource) -> Any:
        if source.lacks_secret:
            return _("Missing")
        try:
            for name in SECRET_FIELDS:
                secrets.decrypt(getattr(source, name))
        except secrets.SecretUnreadable as error:
            return str(error)
        return ", ".join(f"{{{name}}}" for name in SECRET_FIELDS if getattr(source, name)) or _("None")
