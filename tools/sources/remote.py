"""What HTTP and MCP tools share: their credentials, and a stated audience."""

import base64
import html
import json
import re
from collections.abc import Callable, Iterable
from typing import Any, Protocol, TypeVar
from urllib.parse import quote, quote_plus

from django.views.decorators.debug import sensitive_variables

from tools import secrets
from tools.contract import NotSetUp, OutcomeUnknown, Tool, ToolContext, ToolError
from tools.http import HttpError
from tools.signin import tokens
from tools.sources.templates import fill_text, placeholders

HIDDEN = "[secret]"
QUOTED_CHARS = 500
GRACE_SECONDS = 6  # the client gives up before the executor, since it knows whether the request left

T = TypeVar("T")


class RemoteSettings(Protocol):
    name: str
    url: str
    audience: str
    permission: str
    approver_permission: str
    headers: str
    timeout_seconds: int
    sign_in_id: Any

    def header_lines(self) -> list[tuple[str, str]]: ...


class Credentials:
    """A source's headers with the secrets filled in, and the means to keep those out of what comes back."""

    def __init__(self, source: RemoteSettings, token: str = "", also: Iterable[str] = ()) -> None:
        """`also` names the secrets that are sent in other places than those headers."""
        try:
            names = {*placeholders(source.headers), *also}
            values = self.secrets = {name: secrets.decrypt(getattr(source, name)) for name in names}
        except secrets.SecretUnreadable as error:
            raise NotSetUp(str(error)) from None
        if not all(values.values()):
            raise NotSetUp(f"'{source.name}' has no secret yet. An administrator must enter it.")
        self.headers = {name: fill_text(value, values) for name, value in source.header_lines()}
        if not all(
            value.isascii() and value.isprintable() for value in [*self.headers.values(), *values.values()]
        ):
            raise NotSetUp(f"The secret of '{source.name}' has characters that a header cannot hold.")
        if token:
            self.headers["Authorization"] = f"Bearer {token}"
        forms = {form for value in [*values.values(), token] for form in _spellings(value)}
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


@sensitive_variables()
def signed_in(
    source: RemoteSettings, user: Any, attempt: Callable[[str], T], is_refused: Callable[[T], bool]
) -> T:
    """Make the attempt with the source's token, if it has a sign-in, and once more if that is refused."""
    if source.sign_in_id is None:
        return attempt("")
    token = tokens.access_token(source.sign_in_id, source.url, user)
    result = attempt(token)
    if not is_refused(result):
        return result
    return attempt(tokens.access_token(source.sign_in_id, source.url, user, refused=token))


def admits(audience: str, permission: str, user: Any) -> bool:
    if user is None:
        return audience in ("anyone", "visitors")
    if audience == "permission":
        return bool(permission and user.has_perm(permission))
    return audience in ("visitors", "anyone", "users") or (
        audience == "staff" and getattr(user, "is_staff", False)
    )


class RemoteTool(Tool):
    untrusted = True

    def __init__(self, source: RemoteSettings) -> None:
        self.audience = source.audience
        self.visitors = source.audience == "visitors"
        self.permission = source.permission or ()
        self.approver_permission = source.approver_permission
        self.timeout = source.timeout_seconds + GRACE_SECONDS
        if source.sign_in_id is not None:  # two attempts, each of which may wait for a token
            self.timeout = 2 * (self.timeout + tokens.MAX_SECONDS)
        self._settings = source

    def is_available(self, user: Any) -> bool:
        is_admitted = admits(self.audience, self._settings.permission, user)
        return is_admitted and (user is None or super().is_available(user))

    def check_call(self, args: dict[str, Any], context: ToolContext) -> None:
        """Nobody is asked to approve a call for which there is no token."""
        if self._settings.sign_in_id is not None:
            tokens.access_token(self._settings.sign_in_id, self._settings.url, context.user)

    @property
    def signs_in_with(self) -> list[int]:
        """For an edition. It is empty without a sign-in, so that the editions of waiting approvals hold."""
        return [] if self._settings.sign_in_id is None else [self._settings.sign_in_id]

    def failure(self, error: HttpError) -> ToolError:
        if error.sent and self.effect == "external":
            return OutcomeUnknown(f"{error} The action may or may not have taken place.")
        return ToolError(str(error))
