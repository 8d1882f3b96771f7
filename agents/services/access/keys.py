"""API keys."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from agents.errors import Forbidden, Invalid
from agents.models import ApiKey, Visitor
from agents.models.api_key import SCOPES
from agents.principals import active_person
from agents.services.access import Actor
from tools.plumbing import sql


def create_key(
    actor: Actor,
    user: Any,
    *,
    name: str = "",
    scopes: Sequence[str] = ("run",),
    agents: Sequence[str] = (),
    expires_at: datetime | None = None,
    secret: str = "",
) -> tuple[ApiKey, str]:
    """The key and its secret, which is stored only as a hash. It is random unless one is given."""
    _require_owner_or_superuser(actor, user.pk)
    if not scopes or set(scopes) - SCOPES.keys():
        raise Invalid("invalid_scope", _("Choose scopes from: %s.") % ", ".join(SCOPES))
    if not user.is_active:
        raise Invalid("user_inactive", _("This user is inactive, so a key would not work."))
    key = ApiKey(user=user, name=name, scopes=list(scopes), agents=list(agents), expires_at=expires_at)
    secret = key.generate(secret)
    key.save()
    return key, secret


def revoke_key(actor: Actor, key: ApiKey) -> None:
    _require_owner_or_superuser(actor, key.user_id)
    ApiKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now())


def authenticate(secret: str) -> Actor | None:
    return _holder_of(sql.first(ApiKey, digest=ApiKey.digest_of(secret)))


def authenticate_again(actor: Actor) -> Actor | None:
    """The actor with the rights that they have now, or None if they would no longer be let in."""
    if actor.key:
        return _holder_of(sql.first(ApiKey, pk=actor.key.pk))
    if visitor := actor.principal.visitor:
        return actor if sql.first(Visitor, pk=visitor.pk, expires_at__gt=timezone.now()) else None
    principal = actor.principal.as_of_now()
    return Actor(principal) if principal else None


def _holder_of(key: ApiKey | None) -> Actor | None:
    person = active_person(key.user_id) if key and key.is_valid else None
    if key is None or person is None:
        return None
    key.user = person.user
    now = timezone.now()
    if key.last_used_at is None or now - key.last_used_at > timedelta(minutes=1):
        ApiKey.objects.filter(pk=key.pk).update(last_used_at=now)
    return Actor(person, key)


def _require_owner_or_superuser(actor: Actor, user_id: object) -> None:
    actor.require_scope("all")
    if not (actor.is_unrestricted or actor.user.pk == user_id):
        raise Forbidden("forbidden", _("Only a superuser can manage someone else's keys."))
