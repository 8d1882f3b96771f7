"""Stores what a vendor delivers, by a request or by polling. Workers do the rest."""

import dataclasses
import logging
import threading
from collections.abc import Iterable
from datetime import timedelta

from django.db import connections
from django.utils import timezone

from agents.features.channels.contract import Incoming, NotSent, Report
from agents.features.channels.models import Channel, ChannelUpdate
from agents.features.channels.sending import calling
from tools.plumbing import jsontext

logger = logging.getLogger("steward.channels")

SETTLE = timedelta(seconds=1)  # for an earlier message that is delivered just after a later one
POLL_SECONDS = 20
POLL_LEASE = timedelta(seconds=POLL_SECONDS + 15)


def store(channel: Channel, found: Iterable[Incoming | Report], wait: timedelta = SETTLE) -> None:
    """One query. A repeat is dropped by the table's own constraint, so two at once are too."""
    rows = []
    for each in found:
        row = ChannelUpdate(channel=channel, content=dataclasses.asdict(each), due_at=timezone.now() + wait)
        if isinstance(each, Incoming):
            row.key, row.sender, row.order = jsontext.digest(each.id), each.sender[:200], each.order
        else:
            row.key = jsontext.digest([each.id, bool(each.error)])
        rows.append(row)
    ChannelUpdate.objects.bulk_create(rows, ignore_conflicts=True, batch_size=1000)


def note_heard(channel: Channel, site: str = "") -> None:
    """At most once a minute, or every delivery would wait for this one row."""
    now, site = timezone.now(), site[:200] or channel.heard_through
    is_fresh = channel.heard_at and channel.heard_at > now - timedelta(minutes=1)
    if channel.problem or site != channel.heard_through or not is_fresh:
        Channel.objects.filter(pk=channel.pk).update(heard_at=now, heard_through=site, problem="")


def note_problem(channel: Channel, text: str) -> None:
    if channel.problem != text[:300]:
        logger.warning("The channel %s: %s", channel, text)
        Channel.objects.filter(pk=channel.pk).update(problem=text[:300])


def start_polling() -> list[threading.Thread]:
    """A chore. One worker at a time polls for a channel, since a vendor refuses a second."""
    now, started = timezone.now(), []
    free = Channel.objects.filter(active=True, polls=True, polled_until__lte=now)
    for key in list(free.values_list("pk", flat=True)):
        if free.filter(pk=key).update(polled_until=now + POLL_LEASE):
            started.append(threading.Thread(target=_poll, args=[key], name="steward-poll", daemon=True))
            started[-1].start()
    return started


def _poll(key: int) -> None:
    """Asking for what follows confirms what came, so that is done only once it is stored.

    The position is not kept beyond this: a vendor's numbers may start again, lower.
    """
    row, after, pause = Channel.objects.filter(pk=key), None, 0.0
    try:
        while channel := row.filter(active=True, polls=True).first():
            try:
                with calling():
                    found = channel.vendor().poll(after, POLL_SECONDS)
            except NotSent as failure:
                note_problem(channel, str(failure))
                pause = failure.after or 10
                break
            store(channel, [each for each in found if isinstance(each, Incoming)], timedelta())
            note_heard(channel)
            if not found:
                break
            after = max(each if isinstance(each, int) else each.order for each in found)
            row.update(polled_until=timezone.now() + POLL_LEASE)
        row.update(polled_until=timezone.now() + timedelta(seconds=pause))
    except Exception:
        logger.exception("Polling failed, and goes on once its lease has run out.")
    finally:
        connections.close_all()
