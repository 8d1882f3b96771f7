"""Takes a request that another system posts to a trigger's address."""

import hashlib
import uuid
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.urls import re_path
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_variables

from agents.api.base import self_contained
from agents.api.replies import Refused, error_reply, exception_reply, json_reply
from agents.conf import conf
from agents.errors import Conflict, Invalid, NotFound, Throttled
from agents.features.triggers import chains, checking, signatures
from agents.features.triggers.models import Firing, Trigger
from tools.plumbing import jsontext

ID_HEADERS = ("webhook-id", "Idempotency-Key", "X-GitHub-Delivery")
SAME_BODY = timedelta(minutes=10)
MAX_WAITING = 10_000


@self_contained
@sensitive_variables()
def receive(request: HttpRequest, name: str) -> HttpResponse:
    if request.method != "POST":
        reply = error_reply(Refused(405, "method_not_allowed", _("Send JSON with POST.")))
        reply["Allow"] = "POST"
        return reply
    try:
        body = _body(request)
        trigger = _found(Trigger.objects.filter(name=name))
        signatures.verify(checking.secret_of(trigger), request.headers, body)
        firing, repeated = _store(trigger, parse(body), request.headers, body)
    except Exception as error:
        return exception_reply(request, error)
    return json_reply({"firing": firing.pk, "repeated": repeated}, 200 if repeated else 202)


def _found(triggers: Any) -> Trigger:
    if trigger := triggers.filter(event="request").first():
        return trigger
    raise NotFound("not_found", _("No trigger has this address."))


def _body(request: HttpRequest) -> bytes:
    body = request.read(conf.MAX_TRIGGER_BYTES + 1)
    if len(body) > conf.MAX_TRIGGER_BYTES:
        text = _("The body can have %s bytes at most.") % f"{conf.MAX_TRIGGER_BYTES:,}"
        raise Refused(413, "request_too_large", text)
    return body


def parse(body: str | bytes) -> Any:
    try:
        data = jsontext.parse(body)
    except ValueError as error:
        raise Invalid("invalid_json", _("This is not valid JSON: %s") % error) from None
    if not isinstance(data, dict | list):
        raise Invalid("invalid_json", _("Send a JSON object or a list."))
    return data


@transaction.atomic
def _store(trigger: Trigger, data: Any, headers: Mapping[str, str], body: bytes) -> tuple[Firing, bool]:
    """Under the trigger's lock, so that of two copies that arrive together one finds the other."""
    trigger = _found(Trigger.objects.filter(pk=trigger.pk).select_for_update(no_key=True))
    now = timezone.now()
    if given := next(filter(None, map(headers.get, ID_HEADERS)), None):
        identity = f"id {hashlib.sha256(given.encode(errors='replace')).hexdigest()}"
        same = trigger.firings.filter(identity=identity)
    else:
        digest = f"body {hashlib.sha256(body).hexdigest()}"
        identity = f"{digest} {now.timestamp()}"
        same = trigger.firings.filter(identity__startswith=digest, created_at__gt=now - SAME_BODY)
    if earlier := same.first():
        return earlier, True
    if not trigger.active:
        raise Conflict("trigger_off", _("This trigger is switched off."))
    _require_room(trigger)
    firing = chains.firing_of(trigger, chains.behind(_reported_run(data)), identity=identity, data=data)
    firing.save(force_insert=True)
    return firing, False


def _require_room(trigger: Trigger) -> None:
    limit = conf.MAX_TRIGGER_REQUESTS_PER_MINUTE
    if trigger.firings.filter(created_at__gt=timezone.now() - timedelta(minutes=1)).count() >= limit:
        text = _("This trigger takes %d requests a minute. Try again in a minute.")
        raise Throttled("too_many_runs", text % limit, 60)
    if trigger.firings.filter(outcome="waiting")[MAX_WAITING - 1 :].exists():
        text = _("Too many requests to this trigger are waiting for their turn. Try again later.")
        raise Throttled("too_many_runs", text, 600)


def _reported_run(data: Any) -> uuid.UUID | None:
    """The run that one of Steward's own webhooks tells of, since that may be this trigger's."""
    try:
        return uuid.UUID(data["data"]["run"])
    except (LookupError, TypeError, ValueError, AttributeError):
        return None


urlpatterns = [re_path(r"^triggers/(?P<name>[A-Za-z0-9_-]+)/?$", receive, name="trigger")]
