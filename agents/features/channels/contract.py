"""What a messenger must do to be a channel. Storing, order, retries and rights are not its concern."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, ClassVar, NamedTuple

from django.utils.translation import gettext as _

TIMEOUT_SECONDS = 15


class File(NamedTuple):
    id: str  # as `download` takes it
    name: str


@dataclass(frozen=True, kw_only=True)
class Incoming:
    """A message, or the press of a button. With no text, file or press, it cannot be read."""

    id: str  # the same when it is delivered again
    sender: str  # the same for all that one person sends
    order: int = 0  # among that person's messages
    text: str = ""
    file: File | None = None
    pressed: str = ""  # a button's data
    address: str = ""  # where to reply, if that is not `sender`
    name: str = ""  # as they call themselves, so it proves nothing
    handle: str = ""  # a phone number or user name, by which they can tell their own account
    language: str = ""
    extra: Any = None  # JSON for the vendor's own use


@dataclass(frozen=True, kw_only=True)
class Report:
    """Later news of a message that `send` handed over. Without an `error`, it has arrived."""

    id: str  # as `send` returned it
    error: str = ""
    is_too_late: bool = False


class Span(NamedTuple):
    """A piece of text, with those of "bold", "italic", "struck", "code" and "block" that it is."""

    text: str
    styles: frozenset[str] = frozenset()
    link: str = ""


class Button(NamedTuple):
    label: str  # up to 20 characters
    data: str  # up to 64 bytes


class NotSent(Exception):
    """A request failed. The text is for staff, and holds no secret."""

    def __init__(
        self,
        text: Any,
        *,
        retry: bool = False,
        after: float | None = None,
        may_have_gone: bool = False,
        is_too_late: bool = False,
    ) -> None:
        super().__init__(str(text))
        self.retry, self.after = retry, after  # the seconds that the vendor asks for, if it says
        self.may_have_gone, self.is_too_late = may_have_gone, is_too_late


@dataclass(repr=False)
class Vendor:
    """A subclass with a `kind` is one. An instance has a channel's settings, with its secrets readable."""

    known: ClassVar[dict[str, type["Vendor"]]] = {}

    kind: ClassVar[str] = ""
    label: ClassVar[Any] = ""
    usual_url: ClassVar[str] = ""
    settings: ClassVar[Mapping[str, Any]] = {}  # those of a channel that it uses, each with its help text
    required: ClassVar[Sequence[str]] = ()
    max_chars: ClassVar[int] = 4096
    max_chars_with_buttons: ClassVar[int] = 0  # 0 if it has no buttons
    pause_seconds: ClassVar[float] = 0  # between two messages to one person
    typing_seconds: ClassVar[float] = 0  # how long its sign of typing lasts, if it has one
    window: ClassVar[timedelta | None] = None  # how long after someone's last message free text reaches them

    base_url: str = ""
    account: str = ""
    token: str = ""
    secret: str = ""
    verify_token: str = ""
    template: str = ""
    template_language: str = ""
    polls: bool = False
    address: str = ""  # at which this site receives

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            Vendor.known[cls.kind] = cls

    def is_genuine(self, headers: Mapping[str, str], body: bytes) -> bool:
        raise NotImplementedError

    def read(self, data: Any) -> Iterable[Incoming | Report]:
        """What a genuine delivery holds."""
        raise NotImplementedError

    def send(self, address: str, text: str, buttons: Sequence[Button]) -> str:
        """Returns the vendor's id for the message, or raises `NotSent`. `text` comes from `format`."""
        raise NotImplementedError

    def format(self, spans: Sequence[Span]) -> str:
        return "".join(
            f"{text} ({link})" if link not in ("", text) else text for text, _styles, link in spans
        )

    def download(self, file: File) -> bytes:
        raise NotSent(_("This channel takes no files."))

    def check(self) -> Iterable[tuple[bool, str]]:
        """For "Test connection": whether each thing is right, and a sentence about it. It changes nothing."""
        return ()

    def connect(self) -> None:
        """Tell the vendor where to deliver, if a program can."""

    def handshake(self, query: Mapping[str, str]) -> str | None:
        """The answer to a GET, or None to refuse it."""
        return None

    def poll(self, after: int | None, seconds: int) -> Sequence[Incoming | int]:
        """Wait for what follows the `order` given. A number stands for an update that is of no interest."""
        raise NotImplementedError

    def show_typing(self, message: Incoming) -> None:
        """Like `acknowledge`, it may fail."""

    def acknowledge(self, press: Incoming) -> None:
        """The press has been dealt with."""

    def send_template(self, address: str) -> str:
        raise NotImplementedError

    def request(
        self, url: str, json: Any = None, headers: Any = None, timeout: float = TIMEOUT_SECONDS
    ) -> Any:
        """POST `json`, or GET without it, through the guarded client. All but a 2xx raises `NotSent`."""
        from agents.conf import conf  # these need Django to be ready
        from tools import http
        from tools.plumbing import jsontext

        method, body = ("GET", None) if json is None else ("POST", jsontext.dumps(json).encode())
        headers = {**({"Content-Type": "application/json"} if body else {}), **(headers or {})}
        try:
            reply = http.request(
                method,
                url,
                headers=headers,
                content=body,
                timeout=timeout,
                max_bytes=conf.MAX_ATTACHMENT_BYTES,
            )
        except http.HttpError as error:
            retry = not (error.sent or isinstance(error, http.AddressRefused))
            raise NotSent(str(error), retry=retry, may_have_gone=error.sent) from None
        if reply.is_success:
            return reply
        status, wait = reply.status_code, reply.headers.get("Retry-After", "")
        failure = NotSent(
            f"HTTP {status}",
            retry=status in (401, 429, 503),  # a superuser may be about to enter a new token
            after=int(wait[:5]) if wait.isascii() and wait.isdecimal() else None,
            may_have_gone=status >= 500 and status != 503,
        )
        with suppress(ValueError, LookupError, TypeError):  # a proxy's page, and not the vendor's own error
            self.explain(failure, reply.json())
        for secret in filter(None, (self.token, self.secret)):
            failure.args = (str(failure).replace(secret, "…"),)
        raise failure

    def explain(self, failure: NotSent, body: Any) -> None:
        """Put into the failure what the JSON of an error says."""
