"""Proposing the outputs of a batch as values for its rows, and applying them."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db import transaction

from agents.features import records
from agents.features.batches.models import Batch, BatchRow
from agents.features.batches.results import Line
from agents.features.batches.running import lock
from agents.features.records import Result, Source


def review(source: Source, batch: Batch, lines: Sequence[Line]) -> None:
    """Give each line what was written, or what this viewer would write now."""
    applied = [line.row.key for line in lines if line.row.applied]
    seen = {record.key: record.values for record in source.with_keys(applied)}
    for line in lines:
        row = line.row
        if row.applied:
            line.result = Result.from_data(row.applied)
            # Someone who reads the log need not be allowed to see the row.
            shown = [each for each in line.result.changes if each.field in seen.get(row.key, ())]
        elif row.snapshot and row.run and row.run.status == "succeeded":
            line.result = records.propose(source, row.key, batch.write_back, row.snapshot, row.run.data)
            shown = list(line.result.changes)
        else:
            continue
        for change in shown:
            line.changes.setdefault(batch.write_back[change.field], []).append(change)


def apply(source: Source, batch: Batch, runs: Collection[Any]) -> list[tuple[BatchRow, Result]]:
    """As the source's user. It takes runs and not rows, so that only an output that was shown is written.

    A row that is refused stays open, since the cause may be mended, or be only this user's rights.
    """
    open_rows = batch.rows.filter(run__in=runs, run__status="succeeded", snapshot__isnull=False)
    done = []
    for pk in open_rows.order_by("pk").values_list("pk", flat=True):
        with transaction.atomic():  # one for each row, so that nobody waits for them all
            lock(batch)
            row: Any = open_rows.select_related("run").filter(pk=pk).first()
            if row is None:
                continue
            result = records.apply(
                source,
                row.key,
                batch.write_back,
                row.snapshot,
                row.run.data,
                by=f"the bulk run {batch}",
                run=row.run_id,
            )
            if result.status != "refused":
                batch.rows.filter(pk=pk).update(snapshot=None, applied=result.as_data())
            done.append((row, result))
    return done
