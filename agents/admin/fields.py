"""Form fields whose text stands for a list or for JSON."""

from typing import Any

from django import forms
from django.utils.translation import gettext as _

from tools.plumbing import jsontext


class LinesField(forms.CharField):
    """A list of texts, one on each line."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return [line.strip() for line in jsontext.clean_text(value or "").splitlines() if line.strip()]


class JsonField(forms.CharField):
    """Unlike Django's, it keeps decimals exact, and shows nothing for None."""

    def prepare_value(self, value: Any) -> Any:
        return jsontext.dumps(value, indent=2) if isinstance(value, dict) else value

    def clean(self, value: Any) -> Any:
        text = super().clean(value)
        try:
            return jsontext.parse(text) if text else None
        except ValueError as error:
            raise forms.ValidationError(_("This is not valid JSON: %s") % error) from None
