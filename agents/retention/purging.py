"""Applies the retention periods, in batches that each commit on their own."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain
from typing import Any

from django.db import OperationalError, connection, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from agents.conf import conf
from agents.errors import Invalid
from agents.feature import features
from agents.models import Approval, Attachment, Conversation, Run, Snapshot, Step
from agents.models.run import ACTIVE
from agents.models.visitor import Tally, Visitor
from agents.retention import erasing

UPLOAD_GRACE = timedelta(days=1)  # someone may still be writing the message that it is for
MAX_DAYS = 36_500


@dataclass(frozen=True)
class Rule:
    what: str
    rows: QuerySet[Any]
    apply: Callable[[QuerySet[Any]], int]
    order: int = 50  # a rule may leave rows unused for a later one to remove


def purge(*, dry_run: bool = False) -> dict[str, int]:
    """How many rows of each kind were dealt with, or are due."""
    rules = sorted(chain(_rules(), *(each.retention() for each in features())), key=lambda rule: rule.order)
    return {rule.what: rule.rows.count() if dry_run else rule.apply(rule.rows) for rule in rules}


def cutoff(setting: str) -> datetime | None:
    days = getattr(conf, setting)
    if days is None:
        return None
    if isinstance(days, bool) or not isinstance(days, int | float) or not 0 < days <= MAX_DAYS:
        raise Invalid(
            "invalid_setting",
            f"STEWARD[{setting!r}] is {days!r}, so nothing is purged. Give a number of days above 0 and up "
            f"to {MAX_DAYS}, or None to keep everything.",
        )
    return timezone.now() - timedelta(days=days)


def cutoff_within(longest: timedelta) -> datetime:
    """For rows that are kept for `longest`, unless the site keeps payloads or conversations for less."""
    cutoffs = filter(None, map(cutoff, ("KEEP_PAYLOADS_DAYS", "KEEP_CONVERSATIONS_DAYS")))
    return max([*cutoffs, timezone.now() - longest])


def _rules() -> Iterator[Rule]:
    payloads, conversations = cutoff("KEEP_PAYLOADS_DAYS"), cutoff("KEEP_CONVERSATIONS_DAYS")
    roots = Run.objects.filter(root=None)
    unsettled = Step.objects.filter(erasing.UNSETTLED, Q(run=OuterRef("pk")) | Q(run__root=OuterRef("pk")))

    erased = Q(~Exists(unsettled), purged=Run.Purged.TEXT_HELD)
    if conversations:
        busy = Run.objects.filter(conversation=OuterRef("pk"), status__in=ACTIVE)
        idle = Conversation.objects.filter(~Exists(busy), updated_at__lt=conversations)
        yield Rule("Conversations", idle, delete, 10)
        erased |= Q(purged__in=erasing.WITH_TEXT, finished_at__lt=conversations, conversation=None)
    yield Rule("Text of runs outside a conversation", roots.filter(erased), erasing.remove_text, 30)

    emptied = Q(purged=Run.Purged.DUE) | Q(~Exists(unsettled), purged=Run.Purged.PAYLOADS_HELD)
    if payloads:
        emptied |= Q(purged=Run.Purged.NOTHING, finished_at__lt=payloads)
    yield Rule("Payloads of runs", roots.filter(emptied), erasing.remove_payloads, 40)

    if cutoffs := [moment for moment in (payloads, conversations) if moment]:
        kept = Approval.objects.filter(kept=True, decided_at__lt=max(cutoffs))
        yield Rule("Decisions about deleted conversations", kept, erasing.remove_decisions, 60)
        sent = Run.attachments.through.objects.filter(attachment=OuterRef("pk"))
        before = min(max(cutoffs), timezone.now() - UPLOAD_GRACE)
        unsent = Attachment.objects.filter(~Exists(sent), created_at__lt=before)
        yield Rule("Uploads that were never sent", unsent, delete, 80)

    now = timezone.now()
    # Their conversations stay for as long as anyone's.
    gone = Visitor.objects.filter(expires_at__lt=now - UPLOAD_GRACE, conversations=None, runs=None)
    yield Rule("Visitors who left nothing", Visitor.objects.filter(pk__in=gone.values("pk")), delete, 85)
    yield Rule("Counts of visitors' requests", Tally.objects.filter(ends_at__lt=now), delete, 85)

    in_use = [
        Exists(link.related_model._base_manager.filter(**{link.field.name: OuterRef("pk")}))
        for link in Snapshot._meta.related_objects
    ]
    yield Rule("Unused prompts", Snapshot.objects.filter(*(~use for use in in_use)), _delete_snapshots, 90)


def delete(rows: QuerySet[Any], prepare: Callable[[], None] = lambda: None) -> int:
    count = 0
    while ids := list(rows.values_list("pk", flat=True)[: erasing.BATCH]):
        with transaction.atomic():
            prepare()
            # Asked again under a lock: a conversation may have got a new message meanwhile.
            due = rows.filter(pk__in=ids).select_for_update(of=["self"], skip_locked=True)
            ids = list(due.values_list("pk", flat=True))
            rows.model._base_manager.filter(pk__in=ids).delete()
        if not ids:
            break  # another worker has them
        count += len(ids)
    return count


def _delete_snapshots(rows: QuerySet[Snapshot]) -> int:
    with contextlib.suppress(OperationalError):  # the table is busy; the next purge tries again
        return delete(rows, _await_writers)
    return 0


def _await_writers() -> None:
    """A run that has just found its prompt already stored is about to refer to it, and locks no row."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL lock_timeout = 500")
            cursor.execute(f"LOCK TABLE {Snapshot._meta.db_table} IN SHARE ROW EXCLUSIVE MODE")
