"""Blocking requests with one deadline. Asynchronous inside, as only that can be cut short anywhere."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import anyio
import httpx2
from django.utils.translation import gettext as _

from tools.http.addresses import check_url
from tools.http.errors import HttpError
from tools.http.transport import GuardedTransport

MAX_REDIRECTS = 5
THREAD_NAME = "steward-http"

T = TypeVar("T")

# These log addresses and replies, where a secret may be echoed. Others' use of them is logged as before.
for _name in ("httpx2", "httpcore2.http11", "mcp.client.streamable_http"):
    logging.getLogger(_name).addFilter(lambda record: not str(record.threadName).startswith(THREAD_NAME))


def request(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    content: bytes | str | None = None,
    timeout: float = 30,
    follow_redirects: bool = False,
    max_bytes: int | None = None,
) -> httpx2.Response:
    """Return the reply, whatever its status, or raise `HttpError`. `timeout` covers the whole exchange."""
    transport = GuardedTransport(max_bytes)

    async def exchange() -> httpx2.Response:
        async with transport.client() as client:
            outgoing = client.build_request(method, check_url(url), headers=headers, content=content)
            for _hop in range(MAX_REDIRECTS + 1):
                reply = await client.send(outgoing)
                if not follow_redirects or reply.next_request is None:
                    return reply
                if reply.next_request.url.origin != outgoing.url.origin:
                    # Any of the caller's headers may be a secret.
                    for name in headers or ():
                        if name.lower() not in ("accept", "content-type"):
                            reply.next_request.headers.pop(name, None)
                outgoing = reply.next_request
        raise HttpError(_("The server redirected too many times."))

    try:
        return run(exchange, timeout)
    except (HttpError, httpx2.HTTPError, httpx2.InvalidURL, UnicodeError, TimeoutError) as cause:
        error = explain(cause)
    error.sent = transport.requests_sent > 0
    raise error


def run(exchange: Callable[[], Awaitable[T]], timeout: float) -> T:
    """Run to the end or raise `TimeoutError`. A thread of its own works even beside a running event loop."""

    async def bounded() -> T:
        with anyio.fail_after(timeout):
            return await exchange()

    with ThreadPoolExecutor(1, thread_name_prefix=THREAD_NAME) as thread:
        return thread.submit(anyio.run, bounded).result()


def explain(cause: BaseException) -> HttpError:
    """Libraries quote headers and replies in their errors, so we use our own words."""
    match cause:
        case HttpError():
            return cause
        case TimeoutError() | httpx2.TimeoutException():
            return HttpError(_("The server did not answer in time."))
        case httpx2.LocalProtocolError():
            return HttpError(_("A header of the request is not valid."))
    return HttpError(_("The connection broke, or the reply could not be read."))
