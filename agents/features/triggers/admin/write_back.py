"""A form field with one picker for each field that can be written back."""

from collections.abc import Mapping, Sequence
from typing import Any

from django import forms
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext as _

from tools.admin.base import KeepingSelect
from tools.plumbing import jsontext


class WriteBackWidget(forms.Widget):
    use_fieldset = True
    labels: Mapping[str, str] = {}  # of the fields, by name
    keys: Sequence[str] | None = None  # of the agent's output. None if only a run can tell.

    def value_from_datadict(self, data: Any, files: Any, name: str) -> dict[str, str]:
        given = {key.removeprefix(f"{name}-"): data[key] for key in data if key.startswith(f"{name}-")}
        return {field: key for field, text in given.items() if (key := jsontext.clean_text(text).strip())}

    def value_omitted_from_data(self, data: Any, files: Any, name: str) -> bool:
        return False

    def id_for_label(self, id_: str) -> str:
        return ""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> Any:
        mapping = value or {}
        labels = {
            **self.labels,
            **{key: _("%s (missing)") % key for key in mapping if key not in self.labels},
        }
        pickers = (
            (label, self._picker(field).render(f"{name}-{field}", mapping.get(field), renderer=renderer))
            for field, label in labels.items()
        )
        lines = format_html_join("", "<label><span>{}</span>{}</label>", pickers)
        return format_html('<div class="st-mapping">{}</div>', lines)

    def _picker(self, field: str) -> forms.Widget:
        if self.keys is None:
            return forms.TextInput({"placeholder": _("Leave it alone")})
        # An agent without an output schema is asked for the fields by their own names.
        return KeepingSelect(
            choices=[("", _("Leave it alone")), *((key, key) for key in self.keys or [field])]
        )


class WriteBackField(forms.Field):
    widget = WriteBackWidget

    def has_changed(self, initial: Any, data: Any) -> bool:
        return (initial or {}) != data
