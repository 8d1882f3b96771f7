"""Adding a model source takes two pages: pick the model, then everything else from that model's lists."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import BLANK_CHOICE_DASH
from django.http import HttpRequest, HttpResponse
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from tools.admin.base import KeepingCheckboxes, KeepingSelect, SuperuserWrites, admin_page
from tools.admin.used_by import SourceAdmin
from tools.models.model_sources import ModelSource
from tools.plumbing.fields import JsonField
from tools.sources.django_models import catalog
from tools.sources.django_models.catalog import Model
from tools.sources.django_models.exposure import OPERATIONS


def _checkboxes(name: str) -> forms.MultipleChoiceField:
    field: Any = ModelSource._meta.get_field(name)
    widget = KeepingCheckboxes({"class": "steward-choices"})
    label = capfirst(field.verbose_name)
    return forms.MultipleChoiceField(label=label, help_text=field.help_text, required=False, widget=widget)


def _title(model: Model) -> str:
    return f"{model._meta.app_config.verbose_name} › {capfirst(model._meta.verbose_name_plural)}"


def _route(path: str) -> str:
    return str(_("the user's own account")) if path == "pk" else path.replace("__", " › ").replace("_", " ")


def owner_choices(model: Model) -> list[tuple[str, str]]:
    return [*BLANK_CHOICE_DASH, *((path, _route(path)) for path in catalog.owner_paths(model))]


def _grant(model: Model, path: str) -> str:
    text = _("%(rows)s: those whose %(path)s is the person asking") if path else _("%(rows)s: all of them")
    return text % {"rows": capfirst(model._meta.verbose_name_plural), "path": _route(path)}


class FilterField(JsonField):
    def __init__(self) -> None:
        field: Any = ModelSource._meta.get_field("filter")
        widget = forms.Textarea({"rows": 3})
        super().__init__(label=_("Filter"), help_text=field.help_text, required=False, widget=widget)

    def prepare_value(self, value: Any) -> Any:
        return super().prepare_value(value or "")

    def has_changed(self, initial: Any, data: Any) -> bool:
        return str(self.prepare_value(initial)).split() != (data or "").split()

    def clean(self, value: Any) -> Any:
        given = super().clean(value)
        return {} if given is None else given


class ModelChoiceForm(forms.Form):
    model = forms.ChoiceField(
        label=_("Model"),
        choices=lambda: [
            *BLANK_CHOICE_DASH,
            *sorted(((k, _title(m)) for k, m in catalog.offered_models().items()), key=lambda c: c[1]),
        ],
        help_text=_("Sessions, permissions and Steward's own tables cannot be chosen."),
    )


class ChosenModelForm(forms.ModelForm):
    """The second page of `ChoosesModelFirst`, which sets these two attributes."""

    publisher: Any = None
    chosen_model = ""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.instance.model = self.instance.model or self.chosen_model

    def add_error(self, field: str | None, error: Any) -> None:
        if "model" in getattr(error, "error_dict", ()):  # It is not a field of this form.
            error = error.error_dict["model"]
        super().add_error(field, error)


class ChoosesModelFirst(admin.ModelAdmin):
    """Asks for the model on a page of its own, because the other fields offer that model's columns."""

    choice_template: str
    choice_title: Any

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, *args, **kwargs)  # Each request gets a new class.
        form.publisher, form.chosen_model = request.user, request.GET.get("model", "")
        return form

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = ModelChoiceForm(request.GET if "model" in request.GET else None)
        if form.is_valid():
            # Without this, a link from a filtered list would post to an address that lacks the model.
            return super().add_view(request, f"?{request.GET.urlencode()}", extra_context)
        return admin_page(self, request, self.choice_template, title=self.choice_title, form=form)


class ModelSourceForm(ChosenModelForm):
    operations = _checkboxes("operations")
    readable_fields = _checkboxes("readable_fields")
    writable_fields = _checkboxes("writable_fields")
    children = _checkboxes("children")
    related_rows = _checkboxes("related_rows")
    filter = FilterField()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        lists: dict[str, Any] = {
            "operations": OPERATIONS.items(),
            "database": [("", _("The usual one")), *((alias, alias) for alias in settings.DATABASES)],
            "permission": [
                *BLANK_CHOICE_DASH,
                *((k, f"{k} ({v})") for k, v in catalog.permissions().items()),
            ],
        }
        if model := catalog.exposable_models().get(self.instance.model):
            columns = catalog.columns(model).values()
            lists |= {
                "readable_fields": [(c.path, c.label) for c in columns],
                "writable_fields": [(c.path, c.label) for c in columns if c.is_writable],
                "children": [
                    (path, f"{capfirst(link.name.replace('_', ' '))} › {column.label}")
                    for path, (link, column) in catalog.child_columns(model).items()
                ],
                "related_rows": [(key, _grant(*grant)) for key, grant in catalog.grants(model).items()],
                "owner_path": owner_choices(model),
            }
        for name in lists.keys() & self.fields.keys():
            field: Any = self.fields[name]
            if isinstance(field, forms.MultipleChoiceField):
                field.choices = list(lists[name])
            else:
                field.widget = KeepingSelect(choices=lists[name])

    def _post_clean(self) -> None:
        super()._post_clean()  # type: ignore[misc]
        if not self.errors:
            try:
                self.instance.check_publisher(self.publisher)
            except ValidationError as error:
                self.add_error(None, error)


@admin.register(ModelSource)
class ModelSourceAdmin(ChoosesModelFirst, SuperuserWrites, SourceAdmin):
    choice_template = "admin/steward_tools/modelsource/choose_model.html"
    choice_title = _("Add model source")
    form = ModelSourceForm
    list_display = ["name", "model", "scope", "tool_names", "active"]
    list_filter = ["active", "scope"]
    search_fields = ["name", "model"]
    radio_fields = {"scope": admin.VERTICAL}
    readonly_fields = ["model"]
    fieldsets = [
        (None, {"fields": ["model", "name", "label", "description", "active"]}),
        (_("Who sees which rows"), {"fields": ["scope", "owner_path", "filter", "permission", "visitors"]}),
        (_("What agents can do"), {"fields": ["operations", "approval"]}),
        (_("Fields"), {"fields": ["readable_fields", "writable_fields", "related_rows", "untrusted"]}),
        (_("Children"), {"fields": ["children"], "classes": ["collapse"]}),
        (_("Advanced"), {"fields": ["page_size", "database"], "classes": ["collapse"]}),
    ]

    class Media:
        css = {"all": ["steward/admin/model-sources.css"]}

    @admin.display(description=_("tools"))
    def tool_names(self, source: ModelSource) -> str:
        try:
            return ", ".join(tool.name for tool in source.tools())
        except ValidationError as error:
            return _("None: %s") % " ".join(error.messages)
