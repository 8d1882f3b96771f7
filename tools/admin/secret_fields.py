"""A form field for a secret, which outlasts a validation error without going back to the browser readable."""

from datetime import timedelta
from typing import Any

from django import forms
from django.core import signing
from django.utils.html import format_html
from django.utils.translation import gettext as _

from tools import secrets

KEPT_FOR = timedelta(hours=1)


class Expired(str):
    """A kept secret that can no longer be opened. It stays in the form, so that no save passes over it."""


class SecretInput(forms.PasswordInput):
    """What was typed comes back encrypted, as the value of a ticked box, and counts until it is unticked."""

    def __init__(self, hint: Any) -> None:
        super().__init__({"autocomplete": "new-password", "class": "vTextField"})
        self.hint = hint

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        typed, kept = data.get(name, ""), data.get(f"{name}_kept")
        if typed.strip() or not kept:
            return typed.strip()
        try:
            # Signed too, or a stored secret's column could be posted here and sent to another address.
            return secrets.decrypt(signing.loads(kept, salt=f"steward.{name}", max_age=KEPT_FOR))
        except (signing.BadSignature, secrets.SecretUnreadable):
            return Expired(kept)

    def render(self, name: str, value: Any, *args: Any, **kwargs: Any) -> Any:
        empty = super().render(name, None, *args, **kwargs)
        if not value:
            return empty
        if not isinstance(value, Expired):
            value = signing.dumps(secrets.encrypt(value), salt=f"steward.{name}")
        return format_html(
            '<div>{0}<div class="flex-container checkbox-row">'
            '<input type="checkbox" name="{1}_kept" id="id_{1}_kept" value="{2}" checked>'
            '<label class="vCheckboxLabel inline" for="id_{1}_kept">{3}</label></div>{4}</div>',
            *(empty, name, value, _("Use what you typed before"), self.hint),
        )


class SecretFormField(forms.RegexField):
    """Empty unless a new secret was entered. `hint` stands beside one that is being kept."""

    def __init__(self, pattern: str, *, hint: Any, invalid: Any, **options: Any) -> None:
        messages = {"invalid": invalid}
        super().__init__(
            pattern, required=False, widget=SecretInput(hint), error_messages=messages, **options
        )

    def clean(self, value: Any) -> Any:
        if isinstance(value, Expired):
            raise forms.ValidationError(_("What you typed here has expired. Enter it again."))
        return super().clean(value)
