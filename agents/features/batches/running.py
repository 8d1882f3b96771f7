"""Starting, retrying and cancelling the runs of a batch."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from agents.definitions.spec import AgentSpec
from agents.errors import Forbidden, Invalid
from agents.features.batches.actions import has_action
from agents.features.batches.estimate import require_price
from agents.features.batches.models import Batch, BatchRow
from agents.features.records import Record, Source, request_for
from agents.models import Run
from agents.services.access import CANCEL, Actor, usable_agent
from agents.services.access.lookup import get_or_not_found
from agents.services.configuration.job_budgets import set_budget, standing
from agents.services.runs.control import cancel_all
from agents.services.runs.outcomes import unknown_outcomes
from agents.services.runs.starting import start_run
from tools.plumbing import jsontext


def visible_batches(actor: Actor) -> QuerySet[Batch]:
    return Batch.objects.filter(Q() if actor.reads_logs else actor.own_rows())


def get_batch(actor: Actor, batch_id: object) -> Batch:
    return get_or_not_found(visible_batches(actor).select_related("user"), batch_id)


@transaction.atomic
def start(
    actor: Actor,
    source: Source,
    records: Sequence[Record],
    *,
    token: UUID,
    agent: str,
    instruction: str,
    fields: Sequence[str],
    write_back: Mapping[str, str],
    cost: Decimal | None,
    tokens: int | None,
) -> Batch:
    """`token` becomes the batch's id, so a form that is sent twice starts it once.

    `cost` and `tokens` are its cap.
    """
    spec = usable_agent(actor, agent)
    if cost is not None:
        require_price(spec)
    values = {
        "user": actor.user,
        "agent": spec.name,
        "instruction": jsontext.clean_text(instruction),
        "site": source.admin.admin_site.name,
        "model": source.opts.label_lower,
        "fields": list(fields),
        "write_back": dict(write_back) or None,
    }
    batch, created = Batch.objects.get_or_create(pk=token, defaults=values)
    if created:
        rows = [BatchRow(batch=batch, key=record.key, label=record.label) for record in records]
        for row, record in zip(rows, records, strict=True):
            _start_row(actor, spec, batch, row, record, capped=(cost, tokens) != (None, None))
        BatchRow.objects.bulk_create(rows)
        _set_cap(batch, cost, tokens)
    return get_batch(actor, batch)


def retryable(batch: Batch) -> QuerySet[BatchRow]:
    """A run that may have paid or mailed someone is not repeated until staff have found out.

    Nor is one that was partly done, since that part would be done again, or whose output was applied.
    """
    unknown = unknown_outcomes()
    in_doubt = Q(run__in=unknown.values("run")) | Q(
        run__in=unknown.exclude(run__root=None).values("run__root")
    )
    not_done = Q(has_action("run", done=False), ~has_action("run", done=True), run__status="succeeded")
    return batch.rows.filter(
        Q(run=None) | Q(~in_doubt, not_done | Q(run__status__in=["failed", "cancelled"])),
        applied__isnull=True,
    )


@transaction.atomic
def retry(actor: Actor, batch: Batch, source: Source) -> int:
    """The rows are read afresh, with the rights that the user has now. Returns how many started."""
    if not actor.owns(batch):
        raise Forbidden("forbidden", _("Only the person who started this can retry it."))
    spec = usable_agent(actor, batch.agent)
    lock(batch)
    if (cap := standing(batch.job)) and cap.share >= 1:
        raise Invalid("budget_exceeded", _("This bulk run has reached its cap. Raise the cap, then retry."))
    rows = list(retryable(batch).order_by("pk"))
    records = {record.key: record for record in source.with_keys([row.key for row in rows])}
    for row in rows:
        row.run, row.snapshot = None, None
        row.error = _("The row has been deleted, or you may no longer see it.")
        if row.key in records:
            _start_row(actor, spec, batch, row, records[row.key], capped=cap is not None)
    BatchRow.objects.bulk_update(rows, ["run", "error", "snapshot"])
    return sum(row.run is not None for row in rows)


def lock(batch: Batch) -> None:
    """Until the transaction ends. A second click, or a second person, then finds nothing left to do."""
    list(Batch.objects.filter(pk=batch.pk).select_for_update())


@transaction.atomic
def change_cap(actor: Actor, batch: Batch, *, cost: Decimal | None, tokens: int | None) -> None:
    if not actor.owns(batch):
        raise Forbidden("forbidden", _("Only the person who started this can change its cap."))
    lock(batch)
    if not standing(batch.job):  # rows that were started without one are not counted
        raise Invalid("invalid_request", _("This bulk run has no cap. To stop it, cancel the rest."))
    if cost is not None:
        require_price(usable_agent(actor, batch.agent))
    _set_cap(batch, cost, tokens)


def may_cancel(actor: Actor, batch: Batch) -> bool:
    return actor.owns(batch) or actor.has(CANCEL, "all")


def cancel(actor: Actor, batch: Batch) -> None:
    if not may_cancel(actor, batch):
        raise Forbidden("forbidden", _("You need the permission %s for this.") % CANCEL)
    # From the last one back, or each place that falls free would start the next.
    cancel_all(Run.objects.filter(batch_rows__batch=batch).order_by("-created_at"))


def _set_cap(batch: Batch, cost: Decimal | None, tokens: int | None) -> None:
    set_budget(batch.job, label=_("Bulk run %s") % batch, period="total", cost=cost, tokens=tokens)


def _start_row(
    actor: Actor, spec: AgentSpec, batch: Batch, row: BatchRow, record: Record, *, capped: bool
) -> None:
    mapping, job = batch.write_back, batch.job if capped else ""
    request = request_for(
        spec, batch.instruction, record, fields=batch.fields, mapping=mapping, via="bulk", job=job
    )
    try:
        row.run, row.error = start_run(actor, request), ""
        row.snapshot = record.snapshot(mapping) if mapping else None
    except Invalid as error:  # such as a row that is too long; the others still run
        row.error = error.message
