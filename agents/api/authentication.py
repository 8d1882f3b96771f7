"""Who sent a request: the holder of an API key or of a visitor's token, or the user of a login cookie."""

import ipaddress
from urllib.parse import unquote

from django.http import HttpRequest
from django.utils.translation import gettext as _
from rest_framework.authentication import BaseAuthentication, CSRFCheck
from rest_framework.request import Request

from agents.api.door.callers import recognise
from agents.conf import conf
from agents.errors import Forbidden, StewardError
from agents.services.access import Actor, keys, visitors


class Unauthenticated(StewardError):
    status = 401


def actor_of(request: HttpRequest, *, cookie: bool = True) -> Actor:
    actor = _authenticate(request, cookie)
    recognise.get()(actor.user.pk)
    return actor


def address_of(request: HttpRequest) -> str:
    """Only what trusted proxies have added counts. One IPv6 connection can choose among a whole /64."""
    hops = [*request.headers.get("X-Forwarded-For", "").split(","), request.META.get("REMOTE_ADDR", "")]
    try:
        address = ipaddress.ip_address(hops[max(0, len(hops) - 1 - conf.TRUSTED_PROXIES)].strip())
    except ValueError:
        return "unknown"
    address = getattr(address, "ipv4_mapped", None) or address
    return str(
        ipaddress.ip_network((int(address), 64), strict=False)
        if address.version == 6 and int(address) >> 32
        else address
    )


def _bearer(request: HttpRequest) -> str | None:
    scheme, _space, secret = request.headers.get("Authorization", "").strip().partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


def _visitor_of(request: HttpRequest) -> Actor | None:
    """To the door they stay strangers, who leave room for people who are signed in."""
    if not (token := _bearer(request) or "").startswith(visitors.PREFIX):
        return None
    if actor := visitors.holder_of(token, address_of(request)):
        return actor
    raise Unauthenticated("invalid_token", _("The visitor's token is wrong or has ended. Ask for a new one."))


def _authenticate(request: HttpRequest, cookie: bool) -> Actor:
    if (secret := _bearer(request)) is not None:
        if actor := keys.authenticate(secret):
            return actor
        raise Unauthenticated(
            "invalid_key", _("The API key is wrong, has expired, was revoked or belongs to an inactive user.")
        )
    user = getattr(request, "user", None) if cookie else None
    if user is None or not (user.is_authenticated and user.is_active):
        raise Unauthenticated("not_authenticated", _("Send an API key as `Authorization: Bearer KEY`."))
    # A page names the user that it was made for, since all tabs share the cookie of whoever logged in last.
    if (expected := request.headers.get("X-Steward-User")) and unquote(expected) != str(user.pk):
        raise Unauthenticated("user_changed", _("Someone else has logged in since this page was opened."))
    _require_csrf(request)
    return Actor(user)


def _require_csrf(request: HttpRequest) -> None:
    check = CSRFCheck(lambda request: None)  # type: ignore[arg-type]
    check.process_request(request)
    if reason := check.process_view(request, None, (), {}):  # type: ignore[arg-type]
        raise Forbidden("csrf_failed", _("The CSRF check failed: %s") % reason)


class KeyOrCookie(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[object, Actor]:
        actor = _visitor_of(request._request) or actor_of(request._request)
        if actor.principal.visitor and not (request.parser_context or {})["view"].for_visitors:
            raise Forbidden("login_required", _("Log in to do this."))
        return actor.user, actor
