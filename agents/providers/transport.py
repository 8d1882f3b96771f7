"""One HTTP exchange through the openai SDK, as raw bytes. Slow to import, so loaded on first use."""

import contextlib
import os
import re
import ssl
import threading
import time
from collections.abc import Iterator
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx2
import openai

from agents.providers.abort import Abort
from agents.providers.classify import classify
from agents.providers.errors import ProviderError
from agents.providers.kinds import get_kind
from agents.providers.messages import Endpoint
from agents.providers.sockets import Backend, Limits, current_limits

CONNECT_SECONDS = 10
SEATS_PER_CLIENT = 32
MAX_REPLY_BYTES = 64_000_000  # a stream spends some 300 bytes on each token
MAX_ERROR_BYTES = 64_000


class _Client(openai.OpenAI):
    @property
    def default_headers(self) -> dict[str, Any]:
        # The SDK's own come partly from OPENAI_* variables, which must not reach other providers.
        return {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": self.user_agent,
        }


class _Seats:
    """Clients, each lent to a few exchanges at a time.

    A connection pool walks all its connections under one lock at every request, so with hundreds of calls
    in flight one large pool costs several times the CPU of many small ones.
    """

    def __init__(self) -> None:
        self.clients: list[_Client] = []
        self._free: list[_Client] = []
        self._lock = threading.Lock()
        self._tls: ssl.SSLContext | None = None

    def take(self) -> _Client:
        with self._lock:
            if not self._free:
                self._tls = self._tls or httpx2.create_ssl_context()
                self.clients.append(_new_client(self._tls))
                self._free += [self.clients[-1]] * SEATS_PER_CLIENT
            return self._free.pop()

    def give_back(self, client: _Client) -> None:
        self._free.append(client)


_seats: dict[int, _Seats] = {}  # by process, since a forked child must not share its parent's sockets


def _new_client(tls: ssl.SSLContext) -> _Client:
    http = httpx2.Client(
        verify=tls,
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=16, keepalive_expiry=30),
        follow_redirects=False,
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        event_hooks={"response": [_raise_for_status]},
    )
    # httpx2 has no argument for this. The mounts are the proxies that the environment names.
    for transport in (http._transport, *http._mounts.values()):
        if isinstance(transport, httpx2.HTTPTransport):
            transport._pool._network_backend = Backend()
    return _Client(
        api_key="unused", admin_api_key="", base_url="http://unused.invalid", max_retries=0, http_client=http
    )


def _raise_for_status(response: httpx2.Response) -> None:
    """Runs before the SDK's own check, which would read an error of any size."""
    if response.is_success:
        return
    body = b""
    with contextlib.suppress(httpx2.HTTPError):
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > MAX_ERROR_BYTES:
                break
    text = body[:MAX_ERROR_BYTES].decode("utf-8-sig", "replace")
    if response.has_redirect_location:
        text = f"Redirects to {response.headers['location']}, which is not followed."
    raise classify(text, response.status_code, response.headers)


class Exchange:
    """A POST of `content`, or a GET without it. Use it as a context manager, and read `chunks`."""

    def __init__(self, endpoint: Endpoint, path: str, content: bytes | None, abort: Abort) -> None:
        self._url = _url(endpoint, path)
        self.address = str(self._url.copy_with(userinfo=b"", query=None))
        self._content = content
        self._options: Any = {
            "headers": _headers(endpoint),
            "timeout": httpx2.Timeout(
                endpoint.read_timeout if endpoint.stream else None, connect=CONNECT_SECONDS
            ),
        }
        self._limits = Limits(abort, time.monotonic() + endpoint.timeout)
        self._response: httpx2.Response | None = None
        self.chunks = self._read()

    def __enter__(self) -> "Exchange":
        self._seats = _seats.setdefault(os.getpid(), _Seats())
        self._client = self._seats.take()
        self._token = current_limits.set(self._limits)
        return self

    def __exit__(self, *_: object) -> None:
        if self._response is not None:
            self._response.close()
        self._seats.give_back(self._client)
        current_limits.reset(self._token)

    def drain(self) -> None:
        """Read the end of a finished reply if it comes soon, so that its connection can serve again."""
        self._limits.deadline = min(self._limits.deadline, time.monotonic() + 0.1)
        with contextlib.suppress(ProviderError):
            for _ in self.chunks:
                pass

    def _read(self) -> Iterator[bytes]:
        size = 0
        try:
            self._response = self._send()
            for chunk in self._response.iter_bytes():
                size += len(chunk)
                if size > MAX_REPLY_BYTES:
                    raise ProviderError("reply_too_large", f"The reply exceeds {MAX_REPLY_BYTES} bytes.")
                yield chunk
        except (openai.APIConnectionError, httpx2.HTTPError, ssl.SSLError) as error:
            self._limits.abort.check()
            raise self._explain(error) from None

    def _send(self) -> httpx2.Response:
        arguments: dict[str, Any] = {"cast_to": httpx2.Response, "options": self._options, "stream": True}
        if self._content is None:
            return self._client.get(str(self._url), **arguments)
        return self._client.post(str(self._url), content=self._content, **arguments)

    def _explain(self, error: BaseException) -> ProviderError:
        if isinstance(error, openai.APIConnectionError):
            error = error.__cause__ or error
        detail = f"{type(error).__name__}: {error}"
        if isinstance(error, httpx2.ReadTimeout | httpx2.WriteTimeout):
            return ProviderError("provider_timeout", detail)
        if re.search("CERTIFICATE_VERIFY_FAILED|WRONG_VERSION_NUMBER|RECORD_LAYER_FAILURE", detail):
            return ProviderError("bad_base_url", detail)
        return ProviderError("provider_unreachable" if self._response is None else "stream_cut", detail)


def _url(endpoint: Endpoint, path: str) -> httpx2.URL:
    kind = get_kind(endpoint.kind)
    with contextlib.suppress(httpx2.InvalidURL, ValueError):
        base = httpx2.URL(endpoint.base_url.strip() or kind.base_url)
        if base.scheme in ("http", "https") and base.host and (base.port or 0) < 65_536:
            # People often paste the address of the operation itself.
            root = re.sub(r"/(chat/completions|responses)$", "", base.path.rstrip("/")) or kind.base_path
            return base.copy_with(path=f"{root}/{path}", fragment=None)
    raise ProviderError("bad_base_url", "The base URL is missing, or is not an http:// or https:// address.")


def _headers(endpoint: Endpoint) -> dict[str, Any]:
    kind, key = get_kind(endpoint.kind), endpoint.api_key.strip()
    headers: dict[str, Any] = {"Authorization": openai.omit, **kind.headers}
    if not (key.isascii() and key.isprintable()):
        raise ProviderError("provider_auth", "The API key holds characters that no key has. Enter it again.")
    if key:
        headers.update(
            {name: f"Bearer {key}" if name == "Authorization" else key for name in kind.key_headers}
        )
    elif kind.needs_key and endpoint.base_url in ("", kind.base_url):  # a gateway may add the key itself
        raise ProviderError("provider_auth", "No API key is set.")
    return headers
