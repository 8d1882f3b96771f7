"""External calls whose outcome nobody knows, and settling them."""

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.errors import Conflict
from agents.models import Approval, Step
from agents.services.access import APPROVE, Actor
from agents.services.access.lookup import get_or_not_found
from agents.services.runs.cards import tools_of
from tools.plumbing import jsontext


def unknown_outcomes() -> QuerySet[Step]:
    return Step.objects.filter(status="unknown", settlement="")


def settleable(actor: Actor, steps: QuerySet[Step]) -> QuerySet[Step]:
    """Settling takes the approver's permission that the tool names now, and any that it named then."""
    if not actor.has(APPROVE, "approve"):
        return steps.none()
    steps = steps.filter(actor.reachable_rows("run__"))
    if actor.is_unrestricted:
        return steps
    needed = [
        (pk, tool.approver_permission) for pk, tool in tools_of(steps.only("kind", "key", "agent")).items()
    ]
    needed += Approval.objects.filter(step__in=steps, approver="staff").values_list(
        "step", "approver_permission"
    )
    return steps.exclude(pk__in=[pk for pk, name in needed if name and not actor.has(name, "approve")])


def settle_outcome(actor: Actor, step_id: object, *, happened: bool, note: str = "") -> None:
    """Record what a person found out."""
    actor.require(APPROVE, "approve")
    unknown = Step.objects.filter(status="unknown")
    step = get_or_not_found(
        settleable(actor, unknown.filter(pk=get_or_not_found(unknown, step_id).pk)), step_id
    )
    finding = {
        "settlement": "happened" if happened else "did_not_happen",
        "settlement_note": jsontext.clean_text(note),
        "settled_by": actor.user,
        "settled_at": timezone.now(),
    }
    if not unknown_outcomes().filter(pk=step.pk).update(**finding):
        raise Conflict("already_settled", _("Someone has settled this already."))
