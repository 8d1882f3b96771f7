"""What of a row may go to an agent: the fields that its admin shows this user, and never a secret."""

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from django.contrib.admin import ModelAdmin, site
from django.contrib.admin.utils import flatten_fieldsets
from django.contrib.auth import get_user_model
from django.contrib.auth.models import AnonymousUser
from django.contrib.messages.storage.base import BaseStorage
from django.db.models import Model, prefetch_related_objects
from django.forms import HiddenInput, PasswordInput
from django.http import HttpRequest

from agents.features.records.mappings import writable
from tools.plumbing import jsontext
from tools.sources.django_models import admin_rules, catalog
from tools.sources.django_models.catalog import Column


@dataclass(frozen=True)
class Record:
    model: type[Model]
    key: str
    label: str
    values: dict[str, Any]  # as the agent is shown them
    stored: dict[str, Any]  # of the writable fields. The user may not see them all, so never show these.

    def snapshot(self, fields: Iterable[str]) -> dict[str, Any]:
        """These fields, or those of a mapping, as they were read. Write-back compares the row with it."""
        return {name: self.stored[name] for name in fields if name in self.stored}


class Source:
    """A model as one of its admins presents it to the user of one request.

    `fields` are the model's fields that can ever be sent, by name.
    """

    def __init__(self, admin: ModelAdmin, request: HttpRequest) -> None:
        self.admin, self.request, self.opts = admin, request, admin.opts
        # The same fields as model tools may expose, which leaves out passwords, tokens, keys and files.
        model: Any = admin.model
        allowed = catalog.columns(model).keys() | {
            field.name for field in self.opts.many_to_many if not catalog.is_closed(field.related_model)
        }
        self.fields: dict[str, Any] = {
            field.name: field
            for field in [*self.opts.fields, *self.opts.many_to_many]
            if field.name in allowed and not catalog.is_closed(admin.model)
        }

    @classmethod
    def for_user(cls, model: type[Model], user: Any) -> "Source":
        """Outside any request. The user need not be staff, but needs the model's permissions."""
        admin = admin_rules.find_admin(model) or ModelAdmin(model, site)
        return cls(admin, admin_rules.request_of(user or AnonymousUser()))

    def afresh(self) -> "Source":
        """With the user read again, since a user object remembers its permissions."""
        request: Any = copy.copy(self.request)
        request.user = get_user_model()._default_manager.filter(pk=request.user.pk).first() or AnonymousUser()
        request._messages = BaseStorage(request)  # or `save_model` could leave one message for each row
        return Source(self.admin, request)

    def editable(self, row: Model | None) -> dict[str, Column]:
        """The writable fields that the admin's form has for this user and this row."""
        inputs = self.admin.get_form(self.request, row, change=True).base_fields
        open_inputs = {name for name, each in inputs.items() if not (each.disabled or _is_concealed(each))}
        return {name: column for name, column in writable(self.admin.model).items() if name in open_inputs}

    def read(self, key: object) -> Record | None:
        """None if the row is gone, or the user may not view it."""
        return next(iter(self.with_keys([key])), None)

    def with_keys(self, keys: Iterable[object]) -> list[Record]:
        return self.records(list(self.admin.get_queryset(self.request).filter(pk__in=keys)))

    def records(self, rows: Sequence[Model]) -> list[Record]:
        """Those that the user may view. The rows must come from the admin's own queryset."""
        unique = {row.pk: row for row in rows}.values()
        rows = [row for row in unique if self.admin.has_view_or_change_permission(self.request, row)]
        if not rows:
            return []
        # An admin may choose its fields row by row.
        listed, concealed = set(self.admin.get_list_display(self.request)), self._concealed(rows[0])
        shown = [
            (listed | set(flatten_fieldsets(self.admin.get_fieldsets(self.request, row)))) - concealed
            for row in rows
        ]
        fields = [field for name, field in self.fields.items() if any(name in names for names in shown)]
        prefetch_related_objects(rows, *(field.name for field in fields if field.is_relation))
        columns = writable(self.admin.model)
        return [
            Record(
                self.admin.model,
                str(row.pk),
                jsontext.clean_text(str(row))[:200],
                jsontext.plain({field.name: _value(row, field) for field in fields if field.name in names}),
                {name: stored_value(getattr(row, name)) for name in columns},
            )
            for row, names in zip(rows, shown, strict=True)
        ]

    def _concealed(self, row: Model) -> set[str]:
        inputs = self.admin.get_form(self.request, row, change=True).base_fields
        return {name for name, each in inputs.items() if _is_concealed(each)}


def stored_value(value: Any) -> Any:
    """As JSON that is equal only if the values are."""
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC)
    if isinstance(value, Decimal):
        value = value.normalize()
    return value if value is None or isinstance(value, int) else str(value)


def _is_concealed(field: Any) -> bool:
    return isinstance(field.widget, PasswordInput | HiddenInput)


def _value(row: Model, field: Any) -> Any:
    value = getattr(row, field.name)
    if field.many_to_many:
        return [str(other) for other in value.all()]
    if value is None:
        return None
    if field.choices and not field.is_relation:
        return str(getattr(row, f"get_{field.name}_display")())
    return value if isinstance(value, int | float | list | dict) else str(value)
