from django.utils.translation import gettext_lazy as _

from agents.feature import Feature
from agents.features.triggers import checking, following, pausing, saves, schedules, starting, upkeep
from agents.features.triggers.models import Trigger
from agents.services.configuration.references import AGENT, Reference
from agents.transfer.sections import Section

saves.install()

feature = Feature(
    index={"agents": {"Trigger": _("Start an agent on a new row, on a schedule or on a request.")}},
    notices=upkeep.notices,
    routes="agents.features.triggers.receiving",
    checks={"Triggers": upkeep.check},
    sections=[Section("triggers", Trigger, check=checking.validate)],
    references=[Reference(Trigger, "agent", AGENT, essential=True)],
    origins=["trigger"],
    chores={
        schedules.fire_due: 0.5,
        starting.start_waiting: 0.5,
        following.queue.start_due: 0.5,
        pausing.look_after: 5,
    },
    retention=upkeep.retention,
    forget_user=upkeep.forget_user,
)
