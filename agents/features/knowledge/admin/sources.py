"""Web pages and rows as sources. They are reached from their base, and only a superuser edits them."""

from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import BLANK_CHOICE_DASH
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from agents.features.knowledge.models import RowSource, WebSource
from agents.links import link
from tools.admin.base import KeepingCheckboxes, KeepingSelect, SuperuserWrites, is_superuser
from tools.admin.model_sources import ChoosesModelFirst, ChosenModelForm, FilterField, owner_choices
from tools.admin.stale_forms import RefusesStaleForms
from tools.sources.django_models import catalog


class SourceAdmin(SuperuserWrites, RefusesStaleForms):
    change_form_template = "admin/steward/knowledge/source_form.html"

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return is_superuser(request)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return False

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return [*self.readonly_fields, *["base"] * bool(obj)]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if not self.has_view_permission(request):
            raise PermissionDenied
        return redirect(link(request, "admin:steward_knowledgebase_changelist"))

    def response_post_save_change(self, request: HttpRequest, obj: Any) -> Any:
        return redirect(link(request, "admin:steward_knowledgebase_documents", obj.base_id))

    response_post_save_add = response_post_save_change

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        source = self.get_object(request, object_id)
        response = super().delete_view(request, object_id, extra_context)
        return (
            self.response_post_save_change(request, source)
            if source and response.status_code == 302
            else response
        )

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Django would list every passage."""
        return list(map(str, objs)), {_("documents"): sum(each.documents.count() for each in objs)}, set(), []


class SourceForm(forms.ModelForm):
    def _get_validation_exclusions(self) -> set[str]:
        """Django would skip the rule of uniqueness, whose fields are partly read-only."""
        excluded = super()._get_validation_exclusions()  # type: ignore[misc]
        return excluded - ({"base", "model"} - self.fields.keys())


@admin.register(WebSource)
class WebSourceAdmin(SourceAdmin):
    form = SourceForm
    fields = ["base", "url", "refresh_hours", "untrusted"]


class RowSourceForm(ChosenModelForm, SourceForm):
    filter = FilterField()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        model = catalog.exposable_models().get(self.instance.model)
        columns = [(each.path, each.label) for each in catalog.columns(model).values()] if model else []
        self.fields["fields"] = forms.MultipleChoiceField(
            label=_("Text"),
            help_text=self.fields["fields"].help_text,
            choices=columns,
            widget=KeepingCheckboxes({"class": "steward-choices"}),
            required=False,
        )
        self.fields["title_field"].widget = KeepingSelect(choices=[*BLANK_CHOICE_DASH, *columns])
        self.fields["owner_path"].widget = KeepingSelect(choices=owner_choices(model) if model else [])

    def _post_clean(self) -> None:
        if self.errors:  # the model's own check would only repeat them
            return
        super()._post_clean()  # type: ignore[misc]
        if not self.errors:
            try:
                self.instance.as_model_source().check_publisher(self.publisher)
            except ValidationError as error:
                self.add_error(None, error)


@admin.register(RowSource)
class RowSourceAdmin(ChoosesModelFirst, SourceAdmin):
    choice_template = "admin/steward/knowledge/choose_model.html"
    choice_title = _("Add rows of a model")
    form = RowSourceForm
    radio_fields = {"scope": admin.VERTICAL}
    readonly_fields = ["model"]
    fieldsets = [
        (None, {"fields": ["base", "model", "title_field", "fields", "untrusted"]}),
        (_("Who finds which rows"), {"fields": ["filter", "scope", "owner_path"]}),
    ]

    class Media:
        css = {"all": ["steward/admin/model-sources.css"]}
