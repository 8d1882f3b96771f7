"""The three ways in which a request can prove that its sender knows a trigger's secret."""

import base64
import contextlib
import hmac
import re
import time
from collections.abc import Mapping

from django.utils.translation import gettext as _

from agents.api.replies import Refused

PREFIX = "whsec_"
TOLERANCE_SECONDS = 300
HMAC_HEADERS = ("X-Hub-Signature-256", "X-Signature-256", "X-Signature")


def verify(secret: str, headers: Mapping[str, str], body: bytes) -> None:
    digest = f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"
    scheme, _gap, token = headers.get("Authorization", "").partition(" ")
    if not secret or not (
        (scheme.lower() == "bearer" and _same(token.strip(), secret))
        or any(_same(headers.get(name, "").lower(), digest) for name in HMAC_HEADERS)
        or _is_standard(secret, headers, body)
    ):
        text = _("Sign the request with the trigger's secret, or send that as a bearer token.")
        raise Refused(401, "not_authenticated", text)


def _is_standard(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    identity, timestamp = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
    key = secret.encode()
    if secret.startswith(PREFIX):
        with contextlib.suppress(ValueError):
            key = base64.b64decode(secret.removeprefix(PREFIX) + "==")
    digest = hmac.digest(key, f"{identity}.{timestamp}.".encode(errors="replace") + body, "sha256")
    expected = f"v1,{base64.b64encode(digest).decode()}"
    if not (identity and any(_same(each, expected) for each in headers.get("webhook-signature", "").split())):
        return False
    if not re.fullmatch(r"[0-9]{1,12}", timestamp) or abs(time.time() - int(timestamp)) > TOLERANCE_SECONDS:
        text = _("The signature's time is over five minutes from now. Check the clock, and sign it anew.")
        raise Refused(401, "not_authenticated", text)
    return True


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
