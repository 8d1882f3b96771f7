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

Row = tuple[str, ...]


class OptionalJSONField(forms.JSONField):
    def prepare_value(self, value: Any) -> Any:
        if value is None or isinstance(value, InvalidJSONInput):
            return value or ""
        return jsontext.dumps(value, indent=2)


class PhrasesField(LinesField):
    def __init__(self, label: Any, text: Any = "") -> None:
        text = text or _("One phrase on each line. Capitals and spacing do not matter.")
        super().__init__(label=label, help_text=text, required=False, widget=forms.Textarea({"rows": 2}))

    def prepare_value(self, value: Any) -> Any:
        """An imported phrase may hold a line break, which would make it two."""
        return "\n".join(" ".join(item.split()) for item in value) if isinstance(value, list) else value


class Rows(forms.Widget):
    """Rows of a choice and one or two texts, and one more that is empty."""

    template_name = "admin/steward/evals/rows.html"
    use_fieldset = True

    def __init__(self, choice_label: Any, *text_labels: Any, choices: Sequence[Any] = ()) -> None:
        super().__init__()
        self.label, self.choices = choice_label, choices
        self.columns = dict(zip(("text", "more"), text_labels, strict=False))

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        rows = [
            (choice, list(zip(self.columns, self.columns.values(), texts, strict=True)))
            for choice, *texts in [*(value or ()), [""] * (1 + len(self.columns))]
        ]
        # A choice that has gone missing stays listed, so that saving does not drop it.
        choices = dict(self.choices) | {
            key: key for key, _texts in rows if key and key not in dict(self.choices)
        }
        return {"name": name, "rows": rows, "choices": choices.items(), "label": self.label}

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[Row]:
        columns = [
            map(jsontext.tidy_text, data.getlist(f"{name}_{column}")) for column in ("choice", *self.columns)
        ]
        return [row for row in zip(*columns, strict=False) if any(row)]

    def value_omitted_from_data(self, data: Any, files: Any, name: str) -> bool:
        return False

    def id_for_label(self, id_: str) -> str:
        return ""


class RowsField(forms.Field):
    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)

    def as_row(self, entry: dict[str, Any]) -> Row:
        raise NotImplementedError

    def as_entry(self, choice: str, /, *texts: str) -> dict[str, Any]:
        raise NotImplementedError

    def prepare_value(self, value: Iterable[Any] | None) -> list[Row]:
        return [self.as_row(row) if isinstance(row, dict) else row for row in value or ()]

    def to_python(self, value: Any) -> list[dict[str, Any]]:
        return [self.as_entry(*row) for row in value]


class HistoryField(RowsField):
    widget = Rows(
        _("Who wrote it"),
        _("Earlier message"),
        choices=[("user", _("The user")), ("assistant", _("The agent"))],
    )

    def as_row(self, entry: dict[str, Any]) -> Row:
        return entry["role"], entry["content"]

    def as_entry(self, choice: str, /, *texts: str) -> dict[str, Any]:
        [text] = texts
        if not (choice and text):
            raise ValidationError(gettext("Each earlier message needs its writer and its text."))
        return {"role": choice, "content": text}


class CallsField(RowsField):
    widget = Rows(_("Tool"), _("Arguments, such as size = L"))

    def as_row(self, entry: dict[str, Any]) -> Row:
        arguments = entry.get("arguments", {}).items()
        return entry["tool"], "\n".join(f"{name} = {_written(value)}" for name, value in arguments)

    def as_entry(self, choice: str, /, *texts: str) -> dict[str, Any]:
        [text] = texts
        if not choice:
            raise ValidationError(gettext("Choose the tool that these arguments are for."))
        arguments = {}
        for line in filter(str.strip, text.split("\n")):
            name, sign, value = map(str.strip, line.partition("="))
            if not (name and sign):
                raise ValidationError(gettext("Write each argument as name = value, not as: %s") % line)
            arguments[name] = _read(value)
        return {"tool": choice, "arguments": arguments}


class ResultsField(RowsField):
    widget = Rows(_("Tool called"), _("Its arguments as JSON, or empty for any"), _("Its result"))

    def as_row(self, entry: dict[str, Any]) -> Row:
        arguments = jsontext.dumps(entry["arguments"]) if "arguments" in entry else ""
        return entry["tool"], arguments, jsontext.dumps(entry["result"])

    def as_entry(self, choice: str, /, *texts: str) -> dict[str, Any]:
        arguments, result = texts
        if not (choice and result):
            raise ValidationError(gettext("Each recorded call needs its tool and its result."))
        entry = {"tool": choice} | ({"arguments": _exact(arguments)} if arguments else {})
        if not isinstance(entry.get("arguments", {}), dict):
            raise ValidationError(
                gettext('Write the arguments of %s as JSON, such as {"size": "L"}.') % choice
            )
        return entry | {"result": _exact(result)}


def _exact(text: str) -> Any:
    """Like `_read`, but 54.00 stays 54.00, and a slip in a long result does not turn it into text."""
    try:
        jsontext.parse(text)
        return jsontext.plain(jsontext.loads(text))
    except ValueError as error:
        if text.startswith(("{", "[")):
            raise ValidationError(gettext("This is not valid JSON: %s") % f"{text[:60]} ({error})") from None
        return text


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
