from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import AdminTextareaWidget
from django.utils.translation import gettext_lazy as _

from tools.admin.remote_sources import CREDENTIALS, RemoteSourceAdmin, SourceInline
from tools.models.http_sources import HttpParameter, HttpSource
from tools.plumbing.fields import JSONTextField


class ParameterFormSet(forms.BaseInlineFormSet):
    def clean(self) -> None:
        super().clean()
        if not any(self.errors):
            filled = [form for form in self.forms if form.cleaned_data]
            self.instance.clean_parameters([f.instance for f in filled if not f.cleaned_data["DELETE"]])


class ParameterInline(SourceInline):
    model = HttpParameter
    formset = ParameterFormSet
    classes = ["steward-parameters"]


class BodyField(forms.JSONField):
    def prepare_value(self, value: object) -> str:
        return "" if value is None else super().prepare_value(value)  # rather than the word "null"


@admin.register(HttpSource)
class HttpSourceAdmin(RemoteSourceAdmin):
    fieldsets = [
        (None, {"fields": ["name", "label", "description", "active"]}),
        (_("Access"), {"fields": ["audience", "permission", "approval", "approver_permission"]}),
        (_("Request and reply"), {"fields": ["method", "url", "body", "keep", "outbound"]}),
        CREDENTIALS,
        (
            _("Time and repeats"),
            {"fields": ["timeout_seconds", "idempotency_header", "idempotent"], "classes": ["collapse"]},
        ),
    ]
    formfield_overrides = {
        **RemoteSourceAdmin.formfield_overrides,
        JSONTextField: {"form_class": BodyField, "widget": AdminTextareaWidget({"rows": 4})},
    }
    inlines = [ParameterInline]
    list_display = ["name", "method", "url", "audience", "stored_secrets", "active"]
