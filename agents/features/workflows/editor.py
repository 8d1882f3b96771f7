"""The form of a workflow. The page edits every value as text, and here it gets its type back."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from agents.admin.configuration.agent_form import AUDIENCE_FIELDSETS, AgentForm
from agents.features.workflows import conditions, results
from agents.features.workflows.checking import FOR_A_MODEL
from agents.features.workflows.shape import KINDS
from agents.services.configuration.inventory import Inventory
from tools.plumbing import jsontext
from tools.schema import parameters_of
from tools.sources.django_models.catalog import permissions
from tools.validation import types_taken

FIELDSETS: Any = [
    (_("What it is"), {"fields": ["name", ("label", "emoji"), "description"]}),
    (_("What it does"), {"fields": ["steps"]}),
    *AUDIENCE_FIELDSETS,
    (
        _("Safety and privacy"),
        {
            "classes": ["collapse"],
            "fields": ["guard_untrusted", "hand_over_on_failure", "show_details", "keep_payloads"],
        },
    ),
    (None, {"fields": ["note"]}),
]
_FREE = ("data", "for_each", "wait")  # like each argument, these can be text or other JSON


class StepsWidget(forms.Textarea):
    template_name = "admin/steward/workflows/steps.html"
    choices: Mapping[str, Any] = {}

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        shown = {"kinds": {kind: label for kind, (label, _keys) in KINDS.items()}, "tests": conditions.TESTS}
        return super().get_context(name, value, attrs) | shown | {"choices": self.choices}


class StepsField(forms.CharField):
    widget = StepsWidget
    inventory: Inventory
    stored: Sequence[dict[str, Any]]

    def prepare_value(self, value: Any) -> Any:
        return value if isinstance(value, str | None) else jsontext.dumps([_as_texts(step) for step in value])

    def clean(self, value: Any) -> list[dict[str, Any]]:
        steps = self.read(self.prepare_value(value))
        if not steps:
            raise forms.ValidationError(_("A workflow needs at least one step."))
        return steps

    def read(self, text: str | None) -> list[dict[str, Any]]:
        with suppress(ValueError):
            steps = jsontext.parse(text or "[]")
            if isinstance(steps, list) and all(isinstance(step, dict) for step in steps):
                return [self._typed(step) for step in steps]
        raise forms.ValidationError(_("The steps could not be read. Load the page again."))

    def has_changed(self, initial: Any, data: Any) -> bool:
        with suppress(forms.ValidationError):
            return self.read(data) != (initial or [])
        return True

    def _typed(self, step: dict[str, Any]) -> dict[str, Any]:
        """What was not edited stays exactly as it is stored."""
        stored = next((each for each in self.stored if each.get("key") == step.get("key")), {})
        if step == _as_texts(stored):
            return stored
        step = step | {name: _value(step[name], stored.get(name), {"any"}) for name in _FREE if name in step}
        if isinstance(args := step.get("args"), dict):
            tool = self.inventory.potential_tools.get(str(step.get("tool")))
            schema, before = parameters_of(tool) if tool else {}, stored.get("args", {})
            step["args"] = {
                name: _value(text, before.get(name), types_taken(schema, name)) for name, text in args.items()
            }
        return step


class WorkflowForm(AgentForm):
    steps = StepsField(label=_("Steps"))

    class Media:
        js = [forms.Script("steward/admin/workflow-form.js", type="module")]
        css = {"all": ["steward/admin/workflows.css"]}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in FOR_A_MODEL:
            del self.fields[name]
        self.fields["name"].help_text = _("For programs, such as handle_return. It cannot change later.")
        self.fields["active"].help_text = _("Nobody can use an inactive workflow, but you can try it here.")
        field: Any = self.fields["steps"]
        field.inventory, field.stored = self.inventory, self.initial["steps"]
        field.widget.choices = _choices(self.inventory, but=self.initial["name"])


def _choices(inventory: Inventory, but: str) -> dict[str, Any]:
    """What the pickers offer."""
    agents = {
        name: {
            "description": spec.description,
            "has_data": bool(spec.in_code or spec.steps or spec.output_schema is not None),
            "keys": list((spec.output_schema or {}).get("properties", ())),
        }
        for name, spec in sorted(inventory.agents.items())
        if name != but
    }
    tools = {
        name: {"description": tool.description[:300], "parameters": _parameters(parameters_of(tool))}
        for name, tool in sorted(inventory.tools.items())
    }
    keys = {kind: options for kind, (_label, options) in KINDS.items()}
    return {
        "agent": agents,
        "tool": tools,
        "fields": results.FIELDS,
        "keys": keys,
        "permissions": permissions(),
    }


def _parameters(schema: dict[str, Any]) -> dict[str, Any]:
    return {
        name: {
            "required": name in schema.get("required", ()),
            "description": str(each.get("description", ""))[:300],
            "types": sorted(types_taken(schema, name) - {"null", "any"}),
            "choices": [jsontext.as_text(choice) for choice in each.get("enum", ())],
        }
        for name, each in schema.get("properties", {}).items()
        if isinstance(each, dict)
    }


def _as_texts(step: dict[str, Any]) -> dict[str, Any]:
    """A browser would round a long number, and drop the zeros of 54.00."""
    texts = {name: jsontext.as_text(step[name]) for name in _FREE if name in step}
    if isinstance(step.get("args"), dict):
        return (
            step | texts | {"args": {name: jsontext.as_text(value) for name, value in step["args"].items()}}
        )
    return step | texts


def _value(text: Any, stored: Any, types: set[str]) -> Any:
    if stored is not None and text == jsontext.as_text(stored):
        return stored
    if isinstance(text, str) and "string" not in types:
        with suppress(ValueError):
            return jsontext.parse(text)
    return text
