from typing import TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet
from django.utils.translation import gettext as _

from agents.errors import NotFound

M = TypeVar("M", bound=Model)


def get_or_not_found(rows: QuerySet[M], pk: object) -> M:
    """A malformed id, a missing row and someone else's row all look the same."""
    try:
        row = rows.filter(pk=getattr(pk, "pk", pk)).first()
    except (ValidationError, ValueError, TypeError, OverflowError):
        row = None
    if row is None:
        raise NotFound("not_found", _("No such %s was found.") % rows.model._meta.verbose_name)
    return row
