"""A form field whose text stands for a list."""

from typing import Any

from django import forms

from tools.plumbing import jsontext


class LinesField(forms.CharField):
    """A list of texts, one on each line."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return [line.strip() for line in jsontext.clean_text(value or "").splitlines() if line.strip()]
