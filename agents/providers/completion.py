"""One attempt at one reply."""

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from agents.providers import demo
from agents.providers.abort import Abort, Aborted
from agents.providers.errors import ProviderError
from agents.providers.kinds import get_kind
from agents.providers.messages import CAP_FIELDS, Channel, Endpoint, Reply, Request
from agents.providers.replies.classify import classify
from agents.providers.replies.events import DONE, read_events
from agents.providers.replies.pace import ListenerFailed, Pace
from agents.providers.replies.reader import ReplyReader
from agents.providers.requests.bodies import build_body
from agents.providers.requests.tool_forms import restore_names
from tools.plumbing import jsontext

if TYPE_CHECKING:
    from agents.providers.client.transport import Exchange


def complete(
    endpoint: Endpoint,
    request: Request,
    *,
    on_delta: Callable[[Channel, str], None] | None = None,
    abort: Abort | None = None,
) -> Reply:
    """Ask once. Raises `ProviderError`, `Aborted`, or whatever `on_delta` raises."""
    abort = abort or Abort()
    abort.check()

    def tell(channel: Channel, text: str) -> None:
        abort.check()
        if on_delta:
            on_delta(channel, text)

    if endpoint.kind == "demo":
        return demo.answer(endpoint, request, tell)
    try:
        return _attempt(endpoint, request, abort, tell)
    except ListenerFailed as failed:
        raise failed.args[0] from None


@contextlib.contextmanager
def exchange(
    endpoint: Endpoint, body: dict[str, Any] | None, abort: Abort, wire: Any = None
) -> Iterator["Exchange"]:
    """An exchange in which any failure becomes a `ProviderError` that names the address and never the key."""
    from agents.providers.client.transport import Exchange  # slow to import, and most commands call no model

    address = ""
    try:
        with Exchange(endpoint, body, abort, wire) as opened:
            address = f" ({opened.address})"
            yield opened
    except Exception as cause:
        if abort.is_set():
            raise Aborted from None
        code = "bad_reply" if address else "provider_unreachable"  # such as a proxy setting that is not valid
        error = cause if isinstance(cause, ProviderError) else ProviderError(code, repr(cause))
        error.detail = _scrub(jsontext.clean_text(error.detail), endpoint)[:1500] + _scrub(address, endpoint)
        error.args = (error.code, error.detail)
        raise error from None


def _scrub(text: str, endpoint: Endpoint) -> str:
    key = endpoint.api_key.strip()
    if not key:
        return text
    # Local servers get placeholder keys such as "x", which must not be struck out of every word.
    pattern = "|".join(re.escape(form) for form in (key, quote(key, safe="", errors="replace")))
    return re.sub(pattern if len(key) >= 8 else rf"(?<!\w)(?:{pattern})(?!\w)", "[key]", text)


def _attempt(
    endpoint: Endpoint, request: Request, abort: Abort, tell: Callable[[Channel, str], None]
) -> Reply:
    try:
        body = build_body(endpoint, request)
    except (TypeError, ValueError, LookupError, AttributeError, RecursionError) as error:
        raise ProviderError("bad_request", f"The request could not be built: {error!r}") from error
    cap = next((body[field] for field in CAP_FIELDS if field in body), None)
    reader = get_kind(endpoint.kind).wire.Reader(endpoint, request, cap)
    reader.body, pace = body, Pace(reader, tell)
    try:
        with exchange(endpoint, body, abort) as opened:
            opened.keep(pace)
            try:
                _read(read_events(opened.chunks), reader)
            finally:
                pace.step_aside()
                reader.counts.note(deployed_model=opened.headers.get("x-ms-served-model"))
                pace.hand_on()
            opened.drain()
            abort.check()
            reply = reader.reply()
    except ProviderError as error:
        error.usage = reader.counts.usage
        worked = reader.calls or reader.text["text"] or reader.text["reasoning"] or reader.counts
        error.billable = error.billable or bool(worked)
        raise
    if get_kind(endpoint.kind).plain_names:
        restore_names(reply.message.get("tool_calls", ()), request.tools)
    pace.hand_on()
    return reply


def _read(events: Iterator[dict[str, Any]], reader: ReplyReader) -> None:
    stray = None
    try:
        for event in events:
            if event is DONE:
                reader.end()
            else:
                reader.read(event)
                stray = stray or event
            if reader.over:
                break
    except ProviderError as error:
        # Once the finish reason is in, a broken connection costs at most the usage.
        if not (reader.reason and error.code in ("stream_cut", "provider_timeout")):
            raise
    if stray and not reader.recognised and not reader.counts and stray.get("type") != "ping":
        # Some gateways report a failure with status 200, in a form of their own.
        if (failure := classify(stray)).code != "provider_unavailable":
            raise failure
        raise ProviderError("bad_base_url", f"The reply is not a completion: {str(stray)[:300]}")
