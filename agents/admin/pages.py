"""What the pages of the log and the reports share: the admin's frame, links, and running a service."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import NoReverseMatch, URLPattern, path, reverse

from agents.admin.readonly import ReadOnlyAdmin
from agents.errors import NotFound, StewardError


class LogAdmin(ReadOnlyAdmin):
    """Has pages of its own, since Django's list counts all rows and lets any field be probed by URL."""

    template_folder = "log"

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
        frame = self.admin_site.each_context(request) | {"opts": self.opts}
        name = f"admin/steward/{self.template_folder}/{template}.html"
        return TemplateResponse(request, name, frame | context)


def link(request: HttpRequest, name: str, *arguments: Any) -> str:
    """The address of an admin page, or "" where the site does not have it."""
    try:
        return reverse(f"admin:{name}", args=arguments, current_app=getattr(request, "current_app", None))
    except NoReverseMatch:
        return ""


def link_if(request: HttpRequest, permissions: Sequence[str], name: str, *arguments: Any) -> str:
    """As `link`, for someone with one of these permissions of Steward's."""
    allowed = any(request.user.has_perm(f"steward.{permission}") for permission in permissions)
    return link(request, name, *arguments) if allowed else ""


@contextmanager
def showing_refusals(request: HttpRequest) -> Iterator[None]:
    try:
        yield
    except StewardError as error:
        messages.error(request, error.message)
