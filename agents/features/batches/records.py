"""What of a row may go to an agent: the fields that its admin shows this user, and never a secret."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.admin import ModelAdmin
from django.contrib.admin.sites import all_sites
from django.contrib.admin.utils import flatten_fieldsets
from django.db.models import Model, QuerySet, prefetch_related_objects
from django.forms import HiddenInput, PasswordInput
from django.http import HttpRequest
from django.utils.translation import gettext as _

from agents.errors import Invalid
from agents.features.batches.models import Batch
from tools.plumbing import jsontext
from tools.sources.django_models import catalog

MAX_ROWS = 200


@dataclass(frozen=True)
class Record:
    key: str
    label: str
    values: dict[str, Any]


class Source:
    """A model as one of its admins presents it to the user of one request."""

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
    def of(cls, batch: Batch, request: HttpRequest) -> "Source":
        for site in all_sites:
            for model, admin in site._registry.items():
                if (site.name, model._meta.label_lower) == (batch.site, batch.model):
                    return cls(admin, request)
        raise Invalid("invalid_request", _("These rows are no longer in the admin."))

    def selected(self, rows: QuerySet[Any]) -> list[Record]:
        limit = getattr(self.admin, "steward_max_rows", MAX_ROWS)
        found = list(rows[: limit + 1])
        if len(found) > limit:
            raise Invalid("too_many_rows", _("An agent can take %d rows at a time. Select fewer.") % limit)
        records = self._records(found)
        if not any(record.values for record in records):
            raise Invalid("invalid_request", _("These rows have no fields that may be sent to an agent."))
        return records

    def with_keys(self, keys: Iterable[str]) -> list[Record]:
        return self._records(list(self.admin.get_queryset(self.request).filter(pk__in=keys)))

    def _records(self, rows: Sequence[Model]) -> list[Record]:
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
        return [
            Record(
                str(row.pk),
                jsontext.clean_text(str(row))[:200],
                jsontext.plain({field.name: _value(row, field) for field in fields if field.name in names}),
            )
            for row, names in zip(rows, shown, strict=True)
        ]

    def _concealed(self, row: Model) -> set[str]:
        inputs = self.admin.get_form(self.request, row, change=True).base_fields
        return {name for name, each in inputs.items() if isinstance(each.widget, PasswordInput | HiddenInput)}


def _value(row: Model, field: Any) -> Any:
    value = getattr(row, field.name)
    if field.many_to_many:
        return [str(other) for other in value.all()]
    if value is None:
        return None
    if field.choices and not field.is_relation:
        return str(getattr(row, f"get_{field.name}_display")())
    return value if isinstance(value, int | float | list | dict) else str(value)
