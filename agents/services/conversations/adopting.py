"""A visitor who logs in keeps what they had."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.errors import Forbidden
from agents.models import Visitor
from agents.principals import Principal
from agents.services.access import Actor, visitors


@transaction.atomic
def adopt(actor: Actor, token: str) -> int:
    """Returns how many conversations moved. The token ends, so a copy of it opens none of them."""
    actor.require_scope("run")
    if actor.principal.visitor or not actor.principal.is_person:
        raise Forbidden("login_required", _("Log in to do this."))
    guest, now = visitors.holder_of(token), timezone.now()
    visitor = guest and guest.principal.visitor
    if not (visitor and Visitor.objects.filter(pk=visitor.pk, expires_at__gt=now).update(expires_at=now)):
        return 0
    return hand_to(visitor, actor.principal)


def hand_to(visitor: Visitor, person: Principal) -> int:
    for run in visitor.runs.order_by("created_at").values_list("pk", flat=True):  # in the order of the floor
        visitor.runs.filter(pk=run).update(**person.columns)
    visitor.attachments.update(**person.columns)
    return visitor.conversations.update(**person.columns)
