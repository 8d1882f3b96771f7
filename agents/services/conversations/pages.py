"""What a page of the site says about itself. It travels through the browser, so it is signed."""

from typing import Any

from django.core import signing
from django.utils.translation import gettext as _

from agents.errors import Invalid
from tools.plumbing import jsontext

MAX_CHARS = 1500  # it has to fit into an address


def sign_page(agent: str, /, **values: Any) -> str:
    """Raises `ValueError`. The same values give the same text, so that a page can be cached."""
    try:
        text = jsontext.dumps(jsontext.plain(values))
    except TypeError as error:
        raise ValueError(
            f"A page's values must be texts, numbers or lists of them, such as product.pk: {error}"
        ) from None
    if len(text.encode()) > MAX_CHARS:
        raise ValueError(
            f"A page's values can take {MAX_CHARS} bytes as JSON. Pass a key, and let a tool look it up."
        )
    return _signer(agent).sign(signing.b64_encode(text.encode()).decode())


def read_page(agent: str, signed: str) -> dict[str, Any]:
    try:
        return jsontext.loads(signing.b64_decode(_signer(agent).unsign(signed).encode()).decode())
    except signing.BadSignature:
        raise Invalid(
            "invalid_page", _("This page is out of date. Reload it, and send your message again.")
        ) from None


def _signer(agent: str) -> signing.Signer:
    return signing.Signer(salt=f"steward.page:{agent}")
