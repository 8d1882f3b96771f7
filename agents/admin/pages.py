"""What the admins of records share: pages of their own, and showing a refusal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path

from agents.errors import NotFound, StewardError
from agents.services.access import READ_LOGS
from tools.admin.base import admin_page


class ReadOnlyAdmin(admin.ModelAdmin):
    """A record that nobody edits, shown to whoever may read the log."""

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm(READ_LOGS)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Only along with what it belongs to, such as a user, whose admin asks for every row below it."""
        asking = getattr(request.resolver_match and request.resolver_match.func, "model_admin", self)
        return obj is not None and asking is not self


class OwnPagesAdmin(ReadOnlyAdmin):
    """Has pages of its own, since Django's list counts all rows and lets any field be probed by URL."""

    def route(self, pattern: str, view: Callable[..., Any], name: str) -> URLPattern:
        def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
            if not self.may_open(request):
                raise PermissionDenied
            request.current_app = self.admin_site.name
            try:
                return view(request, **arguments)
            except NotFound as error:
                raise Http404(error.message) from None

        return path(pattern, transaction.non_atomic_requests(self.admin_site.admin_view(guarded)), name=name)

    def may_open(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def page(self, request: HttpRequest, template: str, **context: Any) -> TemplateResponse:
        return admin_page(self, request, f"admin/steward/{template}.html", **context)


@contextmanager
def showing_refusals(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except StewardError as error:
        messages.error(request, error.message)
