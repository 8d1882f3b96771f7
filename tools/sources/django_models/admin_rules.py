"""Asks a `ModelAdmin` what a user may do, outside any request."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.sites import all_sites
from django.contrib.messages.storage.base import BaseStorage
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from tools.contract import ToolError

MAX_ROWS_CHECKED = 5_000


def find_admin(model: type[Model]) -> admin.ModelAdmin | None:
    sites = [admin.site, *sorted(all_sites, key=lambda site: site.name)]
    return next((site.get_model_admin(model) for site in sites if site.is_registered(model)), None)


def inlines_of(model: type[Model], child: type[Model]) -> list[Any]:
    return [inline for inline in getattr(find_admin(model), "inlines", ()) if inline.model is child]


def request_of(user: Any) -> HttpRequest:
    request: Any = HttpRequest()
    request.user, request.method, request.session = user, "GET", {}
    request._messages = BaseStorage(request)  # `message_user` works, and nobody reads it
    return request


def may(model_admin: admin.ModelAdmin, request: HttpRequest, action: str) -> bool:
    check = getattr(model_admin, f"has_{action}_permission")
    return bool(model_admin.admin_site.has_permission(request) and check(request))


class _LookedAtRow(BaseException):
    """Not an `Exception`, so that it passes the host's own handlers."""


def _look() -> None:
    raise _LookedAtRow


def viewable(model_admin: admin.ModelAdmin, request: HttpRequest) -> QuerySet:
    """The rows whose page this user could open in the admin."""
    rows = model_admin.get_queryset(request)
    if not may(model_admin, request, "view_or_change"):
        return rows.none()
    try:
        # A rule that never looks at the row holds for all rows, and the table need not be read.
        same_for_all = model_admin.has_view_or_change_permission(request, SimpleLazyObject(_look))
    except _LookedAtRow:
        pass
    else:
        return rows if same_for_all else rows.none()
    loaded = list(rows[: MAX_ROWS_CHECKED + 1])
    if len(loaded) > MAX_ROWS_CHECKED:
        raise ToolError(
            "There are too many records to check one by one. "
            "A programmer must move the admin's rule for viewing a row into get_queryset()."
        )
    return rows.filter(pk__in=[r.pk for r in loaded if model_admin.has_view_or_change_permission(request, r)])
