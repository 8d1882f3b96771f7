"""Secrets encrypted at rest. Columns hold the token; only the code that sends a secret decrypts it."""

import base64
import hashlib

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.db import models
from django.utils.encoding import force_bytes

from tools.conf import conf


class SecretUnreadable(Exception):
    def __init__(self) -> None:
        super().__init__(
            "A stored secret was encrypted with a key that this site no longer has, usually because "
            "SECRET_KEY has changed. Add the old key to STEWARD['ENCRYPTION_KEYS'], or enter the secret "
            "again in the admin."
        )


class SecretField(models.TextField):
    """Holds the result of `encrypt`. Having its own class lets key rotation find every such column."""


def encrypt(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode() if secret else ""


def decrypt(token: str) -> str:
    try:
        return _cipher().decrypt(token.encode()).decode() if token else ""
    except InvalidToken:
        raise SecretUnreadable from None


def _cipher() -> MultiFernet:
    """The first key encrypts; all of them decrypt."""
    keys = [*conf.ENCRYPTION_KEYS, settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
    digests = (hashlib.sha256(b"steward.secrets:" + force_bytes(key)).digest() for key in keys)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(digest)) for digest in digests])
