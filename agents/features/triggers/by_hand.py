"""What a person does on a trigger's page: try it, run it now, resume it, and retry or discard firings."""

from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from agents.errors import Conflict, Forbidden, Invalid, NotFound
from agents.features import records
from agents.features.triggers import checking, following, pausing, receiving, schedules, starting
from agents.features.triggers.models import Firing, Trigger
from agents.services.access import Actor
from agents.services.runs.control import has_acted

CHANGE = "steward.change_trigger"
MOST_RETRIED = 1000


def acts_for(actor: Actor, user_id: Any) -> bool:
    """Whoever steers a trigger, or reads what it read, uses the rights of the user that it runs as."""
    return actor.is_unrestricted or (user_id is not None and user_id == actor.user.pk)


def may_steer(actor: Actor, trigger: Trigger) -> bool:
    return actor.has(CHANGE, "all") and acts_for(actor, trigger.run_as_id)


def _held(actor: Actor, trigger: Trigger) -> Trigger:
    """As it is now, and locked."""
    stored = Trigger.objects.filter(pk=trigger.pk).select_for_update(no_key=True).first()
    if stored is None:
        raise NotFound("not_found", _("This trigger has been deleted."))
    if not may_steer(actor, stored):
        raise Forbidden("forbidden", _("Only a superuser, or the user that a trigger runs as, can do this."))
    return stored


@transaction.atomic
def fire(
    actor: Actor, trigger: Trigger, *, token: UUID, trial: bool, key: str = "", body: str = ""
) -> Firing:
    """Also while it is off or paused, and whatever its filter says. One `token` fires it once."""
    trigger, cause = _held(actor, trigger), "trial" if trial else "hand"
    firing = Firing(trigger=trigger, cause=cause, identity=f"{cause} {token}", model=trigger.model, before={})
    if earlier := trigger.firings.filter(identity=firing.identity).first():
        return earlier
    if obstacle := checking.obstacle(trigger):
        raise Invalid("invalid_request", obstacle)
    if trigger.is_on_rows:
        firing.key = _visible_key(trigger, key)
        under_way = trigger.firings.filter(key=firing.key, outcome="running").exclude(cause="trial")
        is_busy = under_way.exists()
    else:
        firing.data = receiving.parse(body) if trigger.event == "request" else None
        is_busy = trigger.event == "schedule" and schedules.is_under_way(trigger)
    if is_busy and not trial:
        raise Conflict("trigger_busy", _("An earlier firing has not ended. Wait for it, or cancel its run."))
    starting.start(trigger, firing)
    return firing


def _visible_key(trigger: Trigger, key: str) -> str:
    try:
        record = records.Source.for_user(trigger.row_model, trigger.run_as).read(key)
    except (ValueError, OverflowError, ValidationError):
        record = None
    if record is None:
        raise Invalid("invalid_request", _("Choose a row that the trigger's user may see."))
    return record.key


@transaction.atomic
def resume(actor: Actor, trigger: Trigger) -> None:
    if obstacle := checking.obstacle(_held(actor, trigger)):
        raise Invalid("invalid_request", obstacle)
    pausing.resume(trigger)


def failed(trigger: Trigger) -> QuerySet[Firing]:
    """Those worth retrying. A schedule has "Run now" instead."""
    firings = trigger.firings.filter(outcome="failed", cause="event")
    return firings.none() if trigger.event == "schedule" else firings


@transaction.atomic
def retry(actor: Actor, trigger: Trigger) -> tuple[int, int]:
    """How many are back in line, and how many are not because their run may have changed something."""
    firings = list(failed(_held(actor, trigger)).select_related("run").order_by("-created_at")[:MOST_RETRIED])
    harmless = [each.pk for each in firings if not (each.run and has_acted(each.run))]
    return Firing.objects.filter(pk__in=harmless).update(**following.ANEW), len(firings) - len(harmless)


@transaction.atomic
def discard(actor: Actor, trigger: Trigger, *, until: Any) -> int:
    """Only those that the page had counted."""
    waiting = _held(actor, trigger).firings.filter(outcome="waiting", created_at__lte=until)
    return waiting.update(
        outcome="skipped", note=_("Discarded by %s.") % actor.user.get_username(), data=None
    )
