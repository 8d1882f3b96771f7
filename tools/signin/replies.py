"""Asking an authorization server through the guarded client, and reading what it says."""

import re
from typing import Any

import httpx2
from django.views.decorators.debug import sensitive_variables

from tools import http
from tools.contract import NotSetUp, ToolError
from tools.plumbing import jsontext

SECONDS = 10  # for one request


class Refused(NotSetUp):
    """The server said no. Only its code is repeated, as its own words might quote a secret."""

    def __init__(self, reason: Any) -> None:
        self.reason = reason if isinstance(reason, str) and re.fullmatch(r"[a-z_]{1,40}", reason) else "error"
        super().__init__(
            f"The authorization server refused the request ({self.reason}). "
            "An administrator must check the sign-in's client, secret and scopes."
        )


@sensitive_variables()
def send(
    method: str, url: str, headers: Any = None, content: str | None = None, seconds: float = SECONDS
) -> httpx2.Response:
    """Only a GET, which carries no secret, follows redirects."""
    headers = {"Accept": "application/json", **(headers or {})}
    try:
        return http.request(
            method, url, headers=headers, content=content, timeout=seconds, follow_redirects=method == "GET"
        )
    except http.HttpError as error:
        kind = NotSetUp if isinstance(error, http.AddressRefused) else ToolError
        raise kind(f"Signing in failed. {error}") from None


def document(reply: httpx2.Response) -> dict[str, Any]:
    """The reply's JSON object, or else an empty one."""
    try:
        value = jsontext.parse(reply.text)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


@sensitive_variables()
def granted(reply: httpx2.Response) -> dict[str, Any]:
    """Some servers refuse with status 200. One that is busy or broken has not refused."""
    found = document(reply)
    if found.get("error") and reply.status_code < 500 and reply.status_code != 429:
        raise Refused(found["error"])
    if not reply.is_success:
        raise ToolError(f"The authorization server answered with status {reply.status_code}.")
    return found
