from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from agents.feature import Feature
from agents.features.workflows import checking, diagram, timers
from agents.features.workflows.models import Workflow
from agents.features.workflows.running import WorkflowAgent
from agents.models import Agent
from agents.principals import SITE
from agents.services.access import Actor
from agents.services.configuration.references import names_at
from agents.services.configuration.saving import delete_agent, save_agent
from agents.transfer.sections import Section


def _save(row: Agent | None, values: dict[str, Any]) -> Agent:
    if not values["steps"]:
        raise ValidationError({"steps": _("A workflow needs at least one step.")})
    return save_agent(Actor(SITE), values, agent=row)


feature = Feature(
    index={"agents": {"Workflow": _("Fixed steps: ask agents, call tools, and wait for a yes or a time.")}},
    panel=diagram.path_taken,
    sections=[
        Section(
            "workflows",
            Workflow,
            without=checking.FOR_A_MODEL,
            among=~Q(steps=[]),
            needs=lambda values: names_at(values["steps"], ["agent"]),
            save=_save,
            remove=lambda row: delete_agent(Actor(SITE), row),
        )
    ],
    builds=lambda spec: WorkflowAgent(spec) if spec.steps else None,
    objections=checking.objections,
    chores={timers.wake_due: 1},
)
