from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import AdminTextareaWidget
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters

from tools.admin.openapi import import_view
from tools.admin.remote_sources import CREDENTIALS, RemoteSourceAdmin, SourceInline
from tools.models.http_parameters import HttpParameter
from tools.models.http_sources import HttpSource
from tools.plumbing import jsontext
from tools.plumbing.fields import JSONTextField


class ParameterFormSet(forms.BaseInlineFormSet):
    def clean(self) -> None:
        super().clean()
        if not any(self.errors):
            filled = [form for form in self.forms if form.cleaned_data]
            self.instance.edited_parameters = [f.instance for f in filled if not f.cleaned_data["DELETE"]]
            self.instance.clean_parameters(self.instance.edited_parameters)


class ExactJsonField(forms.Field):
    """Django's own takes {} for no value, and cannot show a decimal."""

    empty_values = [None]

    def prepare_value(self, value: Any) -> Any:
        return value if isinstance(value, Typed) else "" if value is None else jsontext.dumps(value)

    def bound_data(self, data: Any, initial: Any) -> Any:
        return Typed(data or "")

    def to_python(self, value: Any) -> Any:
        try:
            return jsontext.parse(value) if (value or "").strip() else None
        except ValueError as error:
            raise forms.ValidationError(_("Enter a valid JSON value. %s") % error) from None


class Typed(str):
    """What someone entered, as opposed to a stored value that is a JSON string."""


def _json_input(rows: int) -> Any:
    return {JSONTextField: {"form_class": ExactJsonField, "widget": AdminTextareaWidget({"rows": rows})}}


class ParameterInline(SourceInline):
    model = HttpParameter
    formset = ParameterFormSet
    template = admin.StackedInline.template
    classes = ["steward-parameters"]
    fields = [
        "name",
        "sent_as",
        "place",
        "filled_by",
        "type",
        "style",
        "required",
        "sensitive",
        "description",
        "schema",
    ]
    formfield_overrides = _json_input(rows=2)

    class Media:
        css = {"all": ["steward/admin/http-parameters.css"]}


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
    formfield_overrides = {**RemoteSourceAdmin.formfield_overrides, **_json_input(rows=4)}
    inlines = [ParameterInline]
    list_display = ["name", "method", "url", "audience", "stored_secrets", "active"]

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(sensitive_post_parameters()(partial(import_view, self)))
        return [path("openapi/", view, name="steward_tools_httpsource_openapi"), *super().get_urls()]

    def get_queryset(self, request: HttpRequest) -> QuerySet[HttpSource]:
        return super().get_queryset(request).prefetch_related("parameters")  # one may need a secret
