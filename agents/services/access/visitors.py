"""Visitors: their tokens, and how much each of them and each address may ask."""

import secrets
from datetime import timedelta
from typing import Any

from django.db.models import Sum
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from agents.conf import conf
from agents.errors import Forbidden, Invalid, Throttled
from agents.models import ApiKey, Visitor
from agents.models.visitor import Tally
from agents.principals import Guest
from agents.services.access import Actor, usable_agent
from tools.plumbing import sql

PREFIX = "stv_"


def passer_by() -> Actor:
    """Someone who has no token yet, and so owns nothing."""
    return Actor(Guest(Visitor()))


def admit(agent: str, address: str) -> tuple[Visitor, str]:
    """A new visitor and their token, which is stored only as a hash."""
    usable_agent(passer_by(), agent)
    _count(f"visitors from {address}", conf.MAX_ADDRESS_VISITORS_PER_HOUR)
    token, end = PREFIX + secrets.token_urlsafe(32), timezone.now() + timedelta(days=conf.VISITOR_DAYS)
    return Visitor.objects.create(digest=ApiKey.digest_of(token), expires_at=end), token


def holder_of(token: str, address: str = "") -> Actor | None:
    visitor = sql.first(Visitor, digest=ApiKey.digest_of(token), expires_at__gt=timezone.now())
    return Actor(Guest(visitor, address)) if visitor else None


def count_message(actor: Actor) -> None:
    """For whatever a visitor has the site store. Raises `Throttled`."""
    if (guest := actor.principal).visitor:
        _count(f"messages of {guest.visitor.pk}", conf.MAX_VISITOR_MESSAGES_PER_HOUR)
        _count(f"messages from {guest.address}", conf.MAX_ADDRESS_MESSAGES_PER_HOUR)


def check_uploads(actor: Actor, sources: Any) -> None:
    """`sources` are new files, and ids of those that are stored."""
    visitor, files = actor.principal.visitor, [each for each in sources if hasattr(each, "read")]
    if not (visitor and files):
        return
    if not (most := conf.MAX_VISITOR_UPLOAD_BYTES):
        raise Forbidden("login_required", _("Log in to attach files."))
    stored = visitor.attachments.aggregate(total=Sum("size", default=0))["total"]
    if stored + sum(file.size for file in files) > most:
        raise Invalid(
            "upload_quota_exceeded", _("Without a login you can attach %s in all.") % filesizeformat(most)
        )


def _count(what: str, most: int) -> None:
    now = timezone.now()
    end = now.replace(minute=0, second=0, microsecond=0) + timedelta(hours=1)
    key = salted_hmac("steward.tally", f"{what} {end.timestamp()}", algorithm="sha256").hexdigest()[:32]
    while not (tally := sql.updated(Tally, {"pk": key}, {"count": 1}, adding=True)):
        sql.insert(Tally(key, ends_at=end), ignore_conflicts=True)
    if tally.count > most:
        wait = int((end - now).total_seconds()) + 1
        text = _("This is more than a visitor can send in an hour. Log in, or try again in %d min.")
        raise Throttled("visitor_limit", text % -(-wait // 60), wait)
