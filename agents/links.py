"""Addresses of pages that a host may have left out of its site."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest
from django.urls import NoReverseMatch, reverse


def link(request: HttpRequest, name: str, /, *arguments: Any, **query: str) -> str:
    """The address, or "" if there is no such page. Like `{% url %}`, it stays in the request's admin site."""
    site = getattr(request, "current_app", None) or getattr(request.resolver_match, "namespace", None)
    try:
        return reverse(name, args=arguments, query=query, current_app=site)
    except NoReverseMatch:
        return ""


def link_if(
    request: HttpRequest, permissions: Sequence[str], name: str, /, *arguments: Any, **query: str
) -> str:
    """As `link`, for someone with one of these permissions of Steward's."""
    allowed = any(request.user.has_perm(f"steward.{permission}") for permission in permissions)
    return link(request, name, *arguments, **query) if allowed else ""
