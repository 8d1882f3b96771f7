"""What HTTP and MCP tools share: they act with the site's credentials, for a stated audience."""

import base64
import html
import json
import re
from typing import Any, Protocol
from urllib.parse import quote, quote_plus

from tools import secrets
from tools.contract import NotSetUp, OutcomeUnknown, Tool, ToolError
from tools.http import HttpError
from tools.sources.templates import fill_text, placeholders

HIDDEN = "[secret]"
QUOTED_CHARS = 500
GRACE_SECONDS = 6  # the client gives up before the executor, since it knows whether the request left


class RemoteSettings(Protocol):
    name: str
    url: str
    audience: str
    permission: str
    approver_permission: str
    headers: str
    timeout_seconds: int

    def header_lines(self) -> list[tuple[str, str]]: ...


class Credentials:
    """A source's headers with the secrets filled in, and the means to keep those out of what comes back."""

    def __init__(self, source: RemoteSettings) -> None:
        try:
            values = {name: secrets.decrypt(getattr(source, name)) for name in placeholders(source.headers)}
        except secrets.SecretUnreadable as error:
            raise NotSetUp(str(error)) from None
        if not all(values.values()):
            raise NotSetUp(f"'{source.name}' has no secret yet. An administrator must enter it.")
        self.headers = {name: fill_text(value, values) for name, value in source.header_lines()}
        if not all(value.isascii() and value.isprintable() for value in self.headers.values()):
            raise NotSetUp(f"The secret of '{source.name}' has characters that a header cannot hold.")
        forms = {form for value in values.values() for form in _spellings(value)}
        self._echo = re.compile("|".join(map(re.escape, sorted(forms, key=len, reverse=True))) or "(?!)")

    def hide(self, value: Any) -> Any:
        match value:
            case str():
                return self._echo.sub(HIDDEN, value)
            case dict():
                return {self.hide(key): self.hide(item) for key, item in value.items()}
            case list():
                return [self.hide(item) for item in value]
            case int() if self._echo.fullmatch(str(value)):
                return HIDDEN
        return value

    def quote(self, text: str) -> str:
        """The start of a server's message. Hiding comes first, as a secret cut in two would be missed."""
        return str(self.hide(text.strip()))[:QUOTED_CHARS]


def _spellings(secret: str) -> set[str]:
    # "Bearer abc" may have been pasted whole, and the server may echo the token alone.
    texts = {secret, secret.split(" ")[-1]} - {""}
    return {
        spelling
        for text in texts
        for spelling in (
            text,
            quote(text),
            quote_plus(text),
            html.escape(text),
            json.dumps(text)[1:-1],
            json.dumps(text)[1:-1].replace("/", "\\/"),
            base64.b64encode(text.encode()).decode().rstrip("="),
        )
    }


class RemoteTool(Tool):
    untrusted = True

    def __init__(self, source: RemoteSettings) -> None:
        self.audience = source.audience
        self.visitors = source.audience == "visitors"
        self.permission = source.permission or ()
        self.approver_permission = source.approver_permission
        self.timeout = source.timeout_seconds + GRACE_SECONDS

    def is_available(self, user: Any) -> bool:
        if user is None:
            return self.audience in ("anyone", "visitors")
        admitted = {
            "visitors": True,
            "anyone": True,
            "users": True,
            "staff": getattr(user, "is_staff", False),
            "permission": bool(self.permission),
        }
        return bool(admitted.get(self.audience)) and super().is_available(user)

    def failure(self, error: HttpError) -> ToolError:
        if error.sent and self.effect == "external":
            return OutcomeUnknown(f"{error} The action may or may not have taken place.")
        return ToolError(str(error))
