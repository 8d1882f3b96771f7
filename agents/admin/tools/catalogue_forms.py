"""The forms of a tool's page. They only gather arguments: the run checks them, as it would a model's."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from tools.admin.stale_forms import refuse_stale
from tools.models import ToolPolicy
from tools.plumbing import jsontext
from tools.plumbing.fields import JsonField


class PolicyForm(forms.ModelForm):
    class Meta:
        model = ToolPolicy
        fields = ["enabled", "approval"]

    def clean(self) -> None:
        refuse_stale(self)


class JsonForm(forms.Form):
    json = JsonField(label=_("Arguments"), widget=forms.Textarea({"rows": 3, "spellcheck": "false"}))

    def clean_json(self) -> Any:
        if not isinstance(self.cleaned_data["json"], dict):
            raise forms.ValidationError(_("Give a JSON object, such as {}."))
        return self.cleaned_data["json"]

    def arguments(self) -> dict[str, Any]:
        return self.cleaned_data["json"]


class SchemaForm(forms.Form):
    prefix = "argument"

    def __init__(self, schema: dict[str, Any], data: Any, earlier: dict[str, Any]) -> None:
        super().__init__(data)
        self.needed = schema.get("required", ())
        for name, part in schema.get("properties", {}).items():
            part, nullable = _simplified(part, schema)
            field = _field_for(part, required=name in self.needed and not nullable)
            field.label, field.help_text = name, part.get("description", "")
            if earlier.get(name) is not None:
                as_json = isinstance(field, JsonField | forms.ChoiceField)
                field.initial = jsontext.dumps(earlier[name]) if as_json else earlier[name]
            self.fields[name] = field

    def arguments(self) -> dict[str, Any]:
        given = {name: None if value == "" else value for name, value in self.cleaned_data.items()}
        return {name: value for name, value in given.items() if value is not None or name in self.needed}


def _simplified(part: Any, schema: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """A property without its "or null" and its reference, and whether it may be null."""
    if not isinstance(part, dict):
        return {}, False
    types = part["type"] if isinstance(part.get("type"), list) else []
    options = part.get("anyOf") or [{"type": name} for name in types] or [part]
    real = [option for option in options if option != {"type": "null"}]
    if len(real) == 1 and isinstance(real[0], dict):
        target = schema.get("$defs", {}).get(str(real[0].get("$ref")).removeprefix("#/$defs/"))
        part = (target if isinstance(target, dict) else {}) | part | real[0]
    return part, len(real) < len(options)


def _field_for(part: dict[str, Any], required: bool) -> forms.Field:
    kind = part.get("type")
    if values := part.get("enum") or ([True, False] if kind == "boolean" else []):
        choices = [(jsontext.dumps(v), jsontext.as_text(v)) for v in values]
        return forms.TypedChoiceField(
            choices=[("", "---------"), *choices], coerce=jsontext.parse, required=required
        )
    if kind == "integer":
        return forms.IntegerField(required=required)
    if kind == "number":
        return forms.DecimalField(required=required)
    if kind == "string":
        attrs = {"type": "date"} if part.get("format") == "date" else {"class": "vTextField"}
        return forms.CharField(required=required, widget=forms.TextInput(attrs))
    return JsonField(required=required, widget=forms.Textarea({"rows": 3, "placeholder": "JSON"}))
