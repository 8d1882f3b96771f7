"""Who sent a request: the holder of an API key, or the user of a login cookie."""

from urllib.parse import unquote

from django.http import HttpRequest
from django.utils.translation import gettext as _
from rest_framework.authentication import BaseAuthentication, CSRFCheck
from rest_framework.request import Request

from agents.api.door.callers import recognise
from agents.errors import Forbidden, StewardError
from agents.services.access import Actor, keys


class Unauthenticated(StewardError):
    status = 401


def actor_of(request: HttpRequest, *, cookie: bool = True) -> Actor:
    actor = _authenticate(request, cookie)
    recognise.get()(actor.user.pk)
    return actor


def _authenticate(request: HttpRequest, cookie: bool) -> Actor:
    scheme, _space, secret = request.headers.get("Authorization", "").strip().partition(" ")
    if scheme.lower() == "bearer":
        if actor := keys.authenticate(secret.strip()):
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
        actor = actor_of(request._request)
        return actor.user, actor
