"""Form fields that let people edit a case's lists without writing JSON."""

from collections.abc import Iterable, Sequence
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.forms.fields import InvalidJSONInput
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from agents.admin.fields import LinesField
from tools.plumbing import jsontext

Pair = tuple[str, str]


def _tidy(text: str) -> str:
    return jsontext.clean_text(text).replace("\r\n", "\n").strip()


class OptionalJSONField(forms.JSONField):
    def prepare_value(self, value: Any) -> Any:
        if value is None or isinstance(value, InvalidJSONInput):
            return value or ""
        return jsontext.dumps(value, indent=2)


class PhrasesField(LinesField):
    def __init__(self, label: Any) -> None:
        text = _("One phrase on each line. Capitals and spacing do not matter.")
        super().__init__(label=label, help_text=text, required=False, widget=forms.Textarea({"rows": 2}))

    def prepare_value(self, value: Any) -> Any:
        """An imported phrase may hold a line break, which would make it two."""
        return "\n".join(" ".join(item.split()) for item in value) if isinstance(value, list) else value


class Rows(forms.Widget):
    """Rows of a choice and a text, and one more that is empty."""

    template_name = "admin/steward/evals/rows.html"
    use_fieldset = True

    def __init__(self, choice_label: Any, text_label: Any, choices: Sequence[Any] = ()) -> None:
        super().__init__()
        self.labels, self.choices = {"choice": choice_label, "text": text_label}, choices

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        rows = [*(value or ()), ("", "")]
        # A choice that has gone missing stays listed, so that saving does not drop it.
        choices = dict(self.choices) | {
            key: key for key, _text in rows if key and key not in dict(self.choices)
        }
        return {"name": name, "rows": rows, "choices": choices.items(), "labels": self.labels}

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[Pair]:
        pairs = zip(data.getlist(f"{name}_choice"), data.getlist(f"{name}_text"), strict=False)
        return [(_tidy(choice), _tidy(text)) for choice, text in pairs if choice or text.strip()]

    def value_omitted_from_data(self, data: Any, files: Any, name: str) -> bool:
        return False

    def id_for_label(self, id_: str) -> str:
        return ""


class RowsField(forms.Field):
    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)

    def as_pair(self, entry: dict[str, Any]) -> Pair:
        raise NotImplementedError

    def as_entry(self, choice: str, text: str) -> dict[str, Any]:
        raise NotImplementedError

    def prepare_value(self, value: Iterable[Any] | None) -> list[Pair]:
        return [self.as_pair(row) if isinstance(row, dict) else row for row in value or ()]

    def to_python(self, value: Any) -> list[dict[str, Any]]:
        return [self.as_entry(*pair) for pair in value]


class HistoryField(RowsField):
    widget = Rows(
        _("Who wrote it"), _("Earlier message"), [("user", _("The user")), ("assistant", _("The agent"))]
    )

    def as_pair(self, entry: dict[str, Any]) -> Pair:
        return entry["role"], entry["content"]

    def as_entry(self, choice: str, text: str) -> dict[str, Any]:
        if not (choice and text):
            raise ValidationError(gettext("Each earlier message needs its writer and its text."))
        return {"role": choice, "content": text}


class CallsField(RowsField):
    widget = Rows(_("Tool"), _("Arguments, such as size = L"))

    def as_pair(self, entry: dict[str, Any]) -> Pair:
        arguments = entry.get("arguments", {}).items()
        return entry["tool"], "\n".join(f"{name} = {_written(value)}" for name, value in arguments)

    def as_entry(self, choice: str, text: str) -> dict[str, Any]:
        if not choice:
            raise ValidationError(gettext("Choose the tool that these arguments are for."))
        arguments = {}
        for line in filter(str.strip, text.split("\n")):
            name, sign, value = map(str.strip, line.partition("="))
            if not (name and sign):
                raise ValidationError(gettext("Write each argument as name = value, not as: %s") % line)
            arguments[name] = _read(value)
        return {"tool": choice, "arguments": arguments}


def _read(text: str) -> Any:
    """JSON where it is JSON, and otherwise the text itself."""
    try:
        value = jsontext.parse(text)
    except ValueError:
        return text
    return text if value is None and text != "null" else value  # NaN and Infinity are words here


def _written(value: Any) -> str:
    is_plain = isinstance(value, str) and value.isprintable() and value == value.strip() == _read(value)
    return value if is_plain else jsontext.dumps(value)
