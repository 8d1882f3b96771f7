"""Stores a firing for each schedule that is due. Every worker does this, so no beat process is needed."""

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.features.triggers.models import Firing, Trigger
from agents.models.run import ACTIVE


def fire_due() -> None:
    due = Trigger.objects.filter(next_at__lte=timezone.now(), paused="")
    for pk in list(due.values_list("pk", flat=True)):
        with transaction.atomic():
            if trigger := due.select_for_update(skip_locked=True, no_key=True).filter(pk=pk).first():
                _fire(trigger)


def _fire(trigger: Trigger) -> None:
    firing = Firing(trigger=trigger, identity=f"due {trigger.next_at:%Y-%m-%d %H:%M}")
    if is_under_way(trigger):
        firing.outcome, firing.note = Firing.Outcome.SKIPPED, _("The run before it had not ended.")
    Firing.objects.bulk_create([firing], ignore_conflicts=True)
    # Counted from now, so that all times that were missed give one firing.
    Trigger.objects.filter(pk=trigger.pk).update(next_at=trigger.next_time())


def is_under_way(trigger: Trigger) -> bool:
    """Hold the trigger's lock."""
    open_ones = trigger.firings.filter(outcome__in=("waiting", "running")).exclude(cause="trial")
    return open_ones.filter(Q(outcome="waiting") | Q(run__status__in=ACTIVE)).exists()
