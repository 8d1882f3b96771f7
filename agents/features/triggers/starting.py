"""Starts the run of a stored firing, in the transaction that marks the firing as started."""

import logging
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.conf import conf
from agents.errors import StewardError
from agents.features import records
from agents.features.triggers import checking, pausing, rows
from agents.features.triggers.models import Firing, Trigger
from agents.services.access import Actor, usable_agent
from agents.services.runs.starting import RunRequest, start_run
from tools.plumbing.connections import is_outage

logger = logging.getLogger("steward.triggers")

BATCH = 10  # in one transaction
CHANGED_MEANWHILE: dict[str, Any] = {}  # in a snapshot, it equals no field's value


class _Skipped(Exception):
    pass


def start_waiting() -> None:
    """A chore. Triggers take turns, so that one's backlog does not hold up another."""
    waiting = Firing.objects.filter(trigger=OuterRef("pk"), outcome="waiting")
    ready = Trigger.objects.filter(Exists(waiting), active=True, paused="").values_list("pk", flat=True)
    while sum(map(_start_some, list(ready.all()))):
        pass


@transaction.atomic
def _start_some(pk: int) -> bool:
    ready = Trigger.objects.filter(pk=pk, active=True, paused="")
    if not (trigger := ready.select_for_update(skip_locked=True, no_key=True).first()):
        return False
    running = trigger.firings.filter(outcome="running")
    # Few at a time, so that a pause still saves the rest and a row is read shortly before its run.
    room = conf.MAX_TRIGGER_RUNS - running.exclude(run__status="waiting").count()
    # A row's firings go one by one, or the older answer could be the one that stays.
    busy_rows = running.exclude(key="").exclude(cause="trial").values("key")
    waiting = trigger.firings.filter(outcome="waiting").exclude(key__in=busy_rows).order_by("created_at")
    if not (firings := list(waiting.select_for_update()[: max(0, min(room, BATCH))])):
        return False
    if obstacle := checking.obstacle(trigger):
        pausing.pause(trigger, "obstacle", obstacle)
        return False
    started = set()
    for firing in firings:
        if not firing.key or firing.key not in started:
            started.add(firing.key)
            start(trigger, firing)
            if firing.outcome == "failed":
                pausing.count(trigger, failed=True)
    return True


def start(trigger: Trigger, firing: Firing) -> None:
    """Hold the trigger's lock, and first ask `checking` for an obstacle."""
    try:
        with transaction.atomic():
            firing.note = ""
            firing.run = start_run(Actor(trigger.run_as), _request(trigger, firing))
        firing.outcome, firing.due_at = Firing.Outcome.RUNNING, timezone.now()
    except _Skipped as reason:
        firing.outcome, firing.note, firing.data = Firing.Outcome.SKIPPED, str(reason), None
    except StewardError as error:
        firing.outcome, firing.note = Firing.Outcome.FAILED, error.message
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("The trigger %s could not start a run.", trigger)
        firing.outcome = Firing.Outcome.FAILED
        firing.note = _("The site's own code failed. Its log has the error.")
    firing.save()


def _request(trigger: Trigger, firing: Firing) -> RunRequest:
    if firing.model != trigger.model or (firing.data is None) == (trigger.event == "request"):
        raise _Skipped(_("The trigger has been set to another event since."))
    agent = usable_agent(Actor(trigger.run_as), trigger.agent)
    options: dict[str, Any] = {"via": "trigger", "throttled": False, "job": trigger.job}
    options["dry_run"] = firing.cause == "trial"
    if not trigger.is_on_rows:
        options["untrusted"] = "" if firing.data is None else f"a request to the trigger {trigger}"
        message = trigger.message.strip() or f"The trigger {trigger} has fired."
        return RunRequest(agent=agent, message=message, data=firing.data, stateless=True, **options)
    options |= {"fields": trigger.fields, "mapping": trigger.write_back}
    return records.request_for(agent, trigger.message, _read(trigger, firing), **options)


def _read(trigger: Trigger, firing: Firing) -> "records.Record":
    model, mapping = trigger.row_model, trigger.write_back
    record = records.Source.for_user(model, trigger.run_as).read(firing.key)
    if record is None:
        raise _Skipped(_("The row has been deleted, or the trigger's user may not see it."))
    stored = rows.stored(model, firing.key)
    if firing.before is None and not rows.fits(trigger, stored):
        raise _Skipped(_("The row does not fit the filter."))
    now = rows.digests(rows.values(stored, mapping), mapping)
    changed = [name for name, digest in (firing.before or {}).items() if now.get(name, digest) != digest]
    snapshot = record.snapshot(mapping) | dict.fromkeys(changed, CHANGED_MEANWHILE)
    firing.label, firing.before = record.label, now | (firing.before or {})
    firing.plan = {"mapping": mapping, "snapshot": snapshot}
    if hidden := [name for name in trigger.fields if name not in record.values]:
        firing.note = _("Not sent, since the admin does not show it to the user: %s.") % ", ".join(hidden)
    return record
