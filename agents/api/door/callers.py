"""Tells callers apart without the database: by their credential, until the site has said whose it is."""

import hashlib
from collections.abc import Callable, Mapping
from contextvars import ContextVar

from django.conf import settings
from django.http import parse_cookie

REMEMBERED = 50_000

# Authentication calls it with the user's id.
recognise: ContextVar[Callable[[object], object]] = ContextVar("recognise", default=lambda user: None)


def credential_of(headers: Mapping[bytes, bytes]) -> str:
    """A digest of the key or the login cookie, or else nothing."""
    secret = headers.get(b"authorization") or (
        parse_cookie(headers.get(b"cookie", b"").decode("latin-1"))
        .get(settings.SESSION_COOKIE_NAME, "")
        .encode()
    )
    return hashlib.sha256(secret).hexdigest() if secret else ""


class Callers:
    """All keys and logins of one person count as one caller."""

    def __init__(self) -> None:
        self._people: dict[str, str] = {}  # by credential, the oldest first

    def person(self, credential: str) -> str:
        return self._people.get(credential, "")

    def remember(self, credential: str, user: object) -> None:
        self._people[credential] = f"user {user}"
        if len(self._people) > REMEMBERED:
            del self._people[next(iter(self._people))]
