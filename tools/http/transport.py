"""The guard itself. It is a transport, so it sees every request, redirected or made by a library."""

import functools
import ssl
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

import anyio.to_thread
import httpx2
from django.utils.translation import gettext as _

from tools.conf import conf
from tools.http.addresses import check_url, permitted_addresses
from tools.http.errors import HttpError

CONNECT_SECONDS = 5  # for each address of a host, so that a dead one leaves time for the next
_NOT_CONNECTED = ("connection.connect_tcp.failed", "connection.start_tls.failed")  # httpcore2's trace events


@functools.cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


class GuardedTransport(httpx2.AsyncBaseTransport):
    def __init__(self, max_bytes: int | None = None) -> None:
        self.max_bytes = max_bytes or conf.HTTP_MAX_BYTES  # of a reply
        self.requests_sent = 0
        self.overflow: HttpError | None = None  # for callers whose library swallows the error
        # The pool knows connections by IP address; a kept one would skip another host's certificate check.
        limits = httpx2.Limits(max_keepalive_connections=0)
        self._network = httpx2.AsyncHTTPTransport(verify=_tls(), limits=limits)

    def client(self, headers: dict[str, str] | None = None) -> httpx2.AsyncClient:
        """A client without proxies or `.netrc`. Use it inside `run`, which bounds the time."""
        timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
        return httpx2.AsyncClient(transport=self, headers=headers, timeout=timeout, trust_env=False)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        url = check_url(request.url)
        for address in await anyio.to_thread.run_sync(permitted_addresses, url, abandon_on_cancel=True):
            try:
                reply = await self._send(request, address)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue
            headers = reply.headers.copy()
            if headers.pop("Content-Encoding", None):
                headers.pop("Content-Length", None)
            return httpx2.Response(reply.status_code, headers=headers, stream=_BoundedBody(reply, self))
        raise HttpError(_("Could not connect to the server, or its certificate is not valid."))

    async def aclose(self) -> None:
        await self._network.aclose()

    async def _send(self, request: httpx2.Request, address: str) -> httpx2.Response:
        """Aim at the checked address, since a second lookup might answer differently."""
        events = set()

        async def trace(event: str, info: dict[str, Any]) -> None:
            events.add(event)

        pinned = httpx2.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=request.headers,
            stream=request.stream,
            extensions={
                **request.extensions,
                "sni_hostname": request.url.raw_host.decode("ascii"),
                "trace": trace,
            },
        )
        try:
            return await self._network.handle_async_request(pinned)
        finally:
            # Sent unless known not to be, so that renamed events could never get a side effect repeated.
            self.requests_sent += events.isdisjoint(_NOT_CONNECTED)


class _BoundedBody(httpx2.AsyncByteStream):
    """The body, decompressed piece by piece, so that the limit counts what would fill memory."""

    def __init__(self, reply: httpx2.Response, transport: GuardedTransport) -> None:
        self._reply = reply
        self._transport = transport

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size, limit = 0, self._transport.max_bytes
        async with aclosing(self._reply.aiter_bytes()) as pieces:
            async for piece in pieces:
                size += len(piece)
                if size > limit:
                    message = _("The reply is larger than %(limit)d bytes.") % {"limit": limit}
                    self._transport.overflow = HttpError(message)
                    raise self._transport.overflow
                yield piece

    async def aclose(self) -> None:
        await self._reply.aclose()
