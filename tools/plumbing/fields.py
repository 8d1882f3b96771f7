"""A model field and a form field for JSON that must come back exactly as it was stored."""

from typing import Any

from django import forms
from django.db import models
from django.utils.translation import gettext as _

from tools.plumbing import jsontext


class JSONTextField(models.Field):
    """JSON in a text column.

    PostgreSQL's `jsonb` reorders keys, which would change a replayed prompt, and refuses characters that
    models do send.
    """

    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *context: Any) -> Any:
        return None if value is None else jsontext.loads(value)

    def get_prep_value(self, value: Any) -> str | None:
        return None if value is None else jsontext.dumps(value)

    def value_to_string(self, obj: models.Model) -> Any:
        return self.value_from_object(obj)

    def formfield(self, *args: Any, **kwargs: Any) -> forms.Field | None:
        return super().formfield(*args, **{"form_class": forms.JSONField, **kwargs})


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
