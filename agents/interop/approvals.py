"""Approvals for callers whose protocol has none: a message with a link to `approval_page`."""

from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _


def address(request: HttpRequest, route: str, id: object) -> str:
    """Within the instance of `agents.urls` that the request came to."""
    instance = request.resolver_match.namespace if request.resolver_match else "steward"
    return request.build_absolute_uri(reverse(f"{instance}:{route}", kwargs={"id": id}))


def with_links(request: HttpRequest, described: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [each | {"url": address(request, "approval", each["id"])} for each in described]


def notice(request: HttpRequest, pending: list[dict[str, Any]]) -> str:
    """`pending` comes from `describe_run`. Arguments stay out: a client would render them as Markdown."""
    texts = {
        "user": _("“%(label)s” has not been done yet: it needs your confirmation. Give it at %(page)s"),
        "staff": _("“%(label)s” has not been done yet: it needs approval by staff. They give it at %(page)s"),
    }
    lines = [
        texts[each["approver"]] % (each | {"page": each["url"]}) for each in with_links(request, pending)
    ]
    routes = {
        "approve": address(request, "api-approve", pending[0]["id"]),
        "run": address(request, "api-run", pending[0]["run"]),
    }
    after = _(
        "The result then appears on that page, so do not ask again. "
        "A program can POST to %(approve)s and read the result at %(run)s"
    )
    return "\n\n".join([*lines, after % routes])
