"""Validates a tool's arguments with the form that a person would have filled in."""

import copy
from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db.models.expressions import DatabaseDefault

from tools.contract import ToolError
from tools.sources.django_models import values
from tools.sources.django_models.scopes import Scope

CONFLICT = "These values conflict with an existing record or with a rule of the database."
_HIDDEN = "The record cannot be saved because of a field that this tool cannot change."
_UNIQUE = {"unique", "unique_together", "unique_for_date"}


class _Partial(forms.ModelForm):
    """Fields that were not given are disabled: the form's rules see them, but they are not written back."""

    def _clean_form(self) -> None:
        before = dict(self.cleaned_data)
        super()._clean_form()  # type: ignore[misc]
        self._meta = copy.copy(self._meta)
        self._meta.fields = [
            name
            for name, field in self.fields.items()
            if not field.disabled or self.cleaned_data.get(name) is not before.get(name)
        ]

    def add_error(self, field: str | None, error: Any) -> None:
        # `Model.clean()` may blame a field that is not on the form, which Django takes for a bug.
        for name in list(getattr(error, "error_dict", ())):
            if name != NON_FIELD_ERRORS and name not in self.fields:
                del error.error_dict[name]
                error.error_dict.setdefault(NON_FIELD_ERRORS, []).append(ValidationError(_HIDDEN))
        super().add_error(field, error)


def validated_form(scope: Scope, row: Any, given: dict[str, Any]) -> forms.ModelForm:
    """A valid form whose instance holds the new values, unsaved. `row` is None for a new one."""
    form_class = type("ToolForm", (_Partial, scope.form_class(row)), {})
    form = form_class(data={}, instance=row or _new_row(scope))
    if locked := [name for name in given if name not in form.fields or form.fields[name].disabled]:
        raise ToolError(f"The user may not set {', '.join(locked)}.")
    link = scope.exposure.owner_link
    defaulted = {
        field.name for field in scope.model._meta.fields if field.has_default() or field.has_db_default()
    }
    for name, field in form.fields.items():
        field.disabled, field.show_hidden_initial = name not in given, False
        if field.disabled and name in defaulted:
            field.required = False
            if isinstance(form.initial.get(name), DatabaseDefault):
                form.initial[name] = None
        if link and name == link.name:
            field.required = True
        if name in given:
            _fill(scope, form, name, given[name])
    if not form.is_valid():
        raise ToolError(_explain(scope, form))
    stored = _as_stored(form.instance)
    try:
        # A form skips the rules that involve a field that it does not show, such as the owner.
        stored.validate_unique()
        stored.validate_constraints()
    except ValidationError:
        raise ToolError(CONFLICT) from None
    return form


def _as_stored(row: Any) -> Any:
    """Some fields store a blank as null. Django would take it for a duplicate of every other null."""
    stored = copy.copy(row)
    for field in row._meta.concrete_fields:
        value = vars(row).get(field.attname)
        if field.null and value == "" and field.get_prep_value(value) is None:
            setattr(stored, field.attname, None)
    return stored


def _new_row(scope: Scope) -> Any:
    row, link = scope.model(), scope.exposure.owner_link
    if link and link.name not in scope.exposure.writable:
        owners = list(scope.choices(link)[:2])
        if len(owners) != 1:
            raise ToolError(f"This needs the user to have exactly one {link.verbose_name}.")
        setattr(row, link.name, owners[0])
    return row


def _fill(scope: Scope, form: Any, name: str, value: Any) -> None:
    column, field = scope.exposure.writable[name], form.fields[name]
    if value not in (None, "") and (column.field.is_relation or column.kind == "datetime"):
        value = values.parse(column, value)
    if isinstance(field, forms.SplitDateTimeField) and value:
        form.data |= {f"{name}_0": value.date(), f"{name}_1": value.time()}
    if isinstance(field, forms.ModelChoiceField) and field.queryset is not None:
        # Someone else's row is now as invalid a choice as one that does not exist.
        field.queryset = field.queryset.filter(pk__in=scope.choices(column.field).values("pk"))
    form.data[name] = value


def _explain(scope: Scope, form: forms.ModelForm) -> str:
    lines = []
    for name, errors in form.errors.as_data().items():
        for error in errors:
            if error.code in _UNIQUE:
                lines.append(CONFLICT)
            elif name == NON_FIELD_ERRORS:
                lines += error.messages
            elif name in scope.exposure.writable:
                lines += [f"{name}: {message}" for message in error.messages]
            else:
                lines.append(_HIDDEN)
    return " ".join(dict.fromkeys(lines))
