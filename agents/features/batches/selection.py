"""The rows of a batch, as its admin presents them."""

from collections.abc import Sequence
from typing import Any

from django.contrib.admin.sites import all_sites
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _

from agents.errors import Invalid
from agents.features.batches.models import Batch
from agents.features.records import Record, Source

MAX_ROWS = 200


def source_of(batch: Batch, request: HttpRequest) -> Source:
    for site in all_sites:
        for model, admin in site._registry.items():
            if (site.name, model._meta.label_lower) == (batch.site, batch.model):
                return Source(admin, request)
    raise Invalid("invalid_request", _("These rows are no longer in the admin."))


def selected(source: Source, rows: QuerySet[Any]) -> list[Record]:
    limit = getattr(source.admin, "steward_max_rows", MAX_ROWS)
    found = list(rows[: limit + 1])
    if len(found) > limit:
        raise Invalid("too_many_rows", _("An agent can take %d rows at a time. Select fewer.") % limit)
    records = source.records(found)
    if not any(record.values for record in records):
        raise Invalid("invalid_request", _("These rows have no fields that may be sent to an agent."))
    return records


def writable_fields(source: Source, records: Sequence[Record]) -> dict[str, str]:
    """Names and labels, by the first row that the user may change. Each row is asked when it is written."""
    admin, request = source.admin, source.request
    rows = admin.get_queryset(request).filter(pk__in=[record.key for record in records])
    row = next((row for row in rows if admin.has_change_permission(request, row)), None)
    return {name: column.label for name, column in source.editable(row).items()} if row else {}
