"""Recognising a request that has been made before."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from agents.errors import Conflict
from agents.models import Run
from tools.plumbing import jsontext


def users_key(user_id: object, key: str) -> str:
    """What a run stores for the idempotency key that its user gave."""
    return jsontext.digest([str(user_id), key])


@dataclass(frozen=True)
class Fingerprint:
    """Digests that a run stores. Clients retry across an upgrade, so how they are made must not change."""

    idempotency_key: str | None = None  # of the client's key, and of whose it is
    request_digest: str = ""  # of all that decides the outcome

    def earlier_run(self) -> Run | None:
        key = self.idempotency_key
        run = Run.objects.filter(idempotency_key=key).select_related("config").first() if key else None
        if run and run.request_digest != self.request_digest:
            raise Conflict(
                "idempotency_conflict", _("This idempotency key was used for a different request.")
            )
        return run
