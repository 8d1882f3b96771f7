"""Which triggers led to what is happening now, so that none sets itself off."""

from typing import Any

from django.utils.translation import gettext as _

from agents.features.triggers.models import Firing, Trigger
from agents.models import Run


def behind(run_id: Any) -> list[int]:
    """The triggers that led to a root run, also through runs that were started in its course."""
    while run_id:
        if firing := Firing.objects.filter(run=run_id).values("chain", "trigger").first():
            return [*firing["chain"], firing["trigger"]]
        run_id = (Run.objects.filter(pk=run_id).values_list("input", flat=True).first() or {}).get(
            "started_by"
        )
    return []


def firing_of(trigger: Trigger, chain: list[int], **values: Any) -> Firing:
    """Not yet saved. One that would close a circle is only a line on the trigger's page."""
    firing = Firing(trigger=trigger, chain=chain, **values)
    if trigger.pk in chain:
        names = dict(Trigger.objects.filter(pk__in=chain).values_list("pk", "name"))
        circle = " → ".join(names.get(pk, "?") for pk in [*chain[chain.index(trigger.pk) :], trigger.pk])
        firing.note = _("The trigger would have set itself off: %s.") % circle
        firing.outcome, firing.data = Firing.Outcome.SKIPPED, None
    return firing
