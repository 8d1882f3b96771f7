"""Who may read which documents, as conditions for the query that reads them."""

import logging
from collections.abc import Iterable
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, UUIDField
from django.utils.translation import gettext as _

from agents.errors import NotFound
from agents.features.knowledge.models import KnowledgeBase, RowSource
from agents.principals import Principal
from agents.services.access import Actor
from tools.plumbing.connections import is_outage
from tools.sources.django_models.exposure import Exposure
from tools.sources.django_models.scopes import scope_for

logger = logging.getLogger("steward.knowledge")

VIEW, CHANGE = "steward.view_knowledgebase", "steward.change_knowledgebase"


def bases_for(principal: Principal, **lookups: Any) -> list[KnowledgeBase]:
    return [base for base in KnowledgeBase.objects.filter(**lookups) if base.admits(principal)]


def get_base(actor: Actor, **lookups: Any) -> KnowledgeBase:
    """One that the actor may not read looks like one that does not exist. So do all, to a key for agents."""
    for base in [] if actor.reachable_rows() else bases_for(actor.principal, **lookups):
        return base
    raise NotFound("not_found", _("There is no such knowledge base."))


def require_viewer(actor: Actor) -> None:
    if not actor.has(CHANGE, "configure"):
        actor.require(VIEW, "configure")


def key_column(exposure: Exposure) -> str:
    """The column of `Document` that holds this model's keys."""
    if isinstance(exposure.key.stored, UUIDField):
        return "row_uuid"
    return "row_number" if exposure.key.kind == "integer" else "row_text"


def readable(user: Any, bases: Iterable[KnowledgeBase], path: str = "") -> Q:
    """Of these bases' documents, reached by a path such as "document__", those that this user may read.

    It asks the rows themselves, so one that is deleted, unpublished or given away is gone at once.
    """
    # Always a condition, even with no such source: one may be added between this query and the next.
    condition = Q(**{f"{path}rows": None})
    for source in RowSource.objects.filter(base__in=list(bases)):
        if (visible := _visible_rows(source, user, path)) is not None:
            condition |= Q(Exists(visible), **{f"{path}rows": source.pk})
    return condition


def _visible_rows(source: RowSource, user: Any, path: str) -> QuerySet[Any] | None:
    try:
        exposure = source.exposure()
        scope = scope_for(exposure, user)
        if scope.permits("view_or_change"):
            return scope.rows().filter(source.condition(), pk=OuterRef(path + key_column(exposure)))
    except Exception as error:
        if is_outage(error):
            raise
        # Its model may have changed, or its admin may need more of a request than we can give.
        logger.exception("The rows of %s cannot be checked, so they are withheld.", source)
    return None


def managed(actor: Actor, base: KnowledgeBase) -> QuerySet[Any]:
    """The documents that the pages for staff show. Only a superuser publishes rows, and sees them all."""
    documents = base.documents.all()
    return documents if actor.is_unrestricted else documents.filter(readable(actor.user, [base]))
