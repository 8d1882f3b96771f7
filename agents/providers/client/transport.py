"""One HTTP exchange with a model server, as raw bytes."""

import contextlib
import functools
import os
import re
import ssl
import threading
import time
from collections.abc import Iterator
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2

from agents.providers.abort import Abort
from agents.providers.client.sockets import Backend, Limits, current_limits
from agents.providers.errors import ProviderError
from agents.providers.kinds import KINDS, get_kind
from agents.providers.messages import Endpoint
from agents.providers.replies.classify import classify

CONNECT_SECONDS = 10
SEATS_PER_CLIENT = 32
MAX_REPLY_BYTES = 64_000_000  # a stream spends some 300 bytes on each token
MAX_ERROR_BYTES = 64_000
HEADERS = {
    "Accept": "application/json",
    "Accept-Encoding": "gzip, deflate",
    "Content-Type": "application/json",
    "User-Agent": "django-steward",
}


class _Seats:
    """Clients, each lent to a few exchanges at a time.

    A connection pool walks all its connections under one lock at every request, so with hundreds of calls
    in flight one large pool costs several times the CPU of many small ones.
    """

    def __init__(self) -> None:
        self.clients: list[httpx2.Client] = []
        self._free: list[httpx2.Client] = []
        self._lock = threading.Lock()
        self._tls: ssl.SSLContext | None = None

    def take(self) -> httpx2.Client:
        with self._lock:
            if not self._free:
                self._tls = self._tls or httpx2.create_ssl_context()
                self.clients.append(_new_client(self._tls))
                self._free += [self.clients[-1]] * SEATS_PER_CLIENT
            return self._free.pop()

    def give_back(self, client: httpx2.Client) -> None:
        self._free.append(client)


_seats: dict[int, _Seats] = {}  # by process, since a forked child must not share its parent's sockets


def _new_client(tls: ssl.SSLContext) -> httpx2.Client:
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
    return http


def _raise_for_status(response: httpx2.Response) -> None:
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
        url, self.address = _address(endpoint.kind, endpoint.base_url, path)
        wait = httpx2.Timeout(endpoint.read_timeout if endpoint.stream else None, connect=CONNECT_SECONDS)
        self._request = httpx2.Request(
            "GET" if content is None else "POST",
            url,
            headers=_headers(endpoint),
            content=content,
            extensions={"timeout": wait.as_dict()},
        )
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
            self._response = self._client.send(self._request, stream=True)
            for chunk in self._response.iter_bytes():
                size += len(chunk)
                if size > MAX_REPLY_BYTES:
                    raise ProviderError("reply_too_large", f"The reply exceeds {MAX_REPLY_BYTES} bytes.")
                yield chunk
        except (httpx2.HTTPError, ssl.SSLError) as error:
            self._limits.abort.check()
            raise self._explain(error) from None

    def _explain(self, error: BaseException) -> ProviderError:
        detail = f"{type(error).__name__}: {error}"
        if isinstance(error, httpx2.ReadTimeout | httpx2.WriteTimeout):
            return ProviderError("provider_timeout", detail)
        if re.search("CERTIFICATE_VERIFY_FAILED|WRONG_VERSION_NUMBER|RECORD_LAYER_FAILURE", detail):
            return ProviderError("bad_base_url", detail)
        return ProviderError("provider_unreachable" if self._response is None else "stream_cut", detail)


@functools.lru_cache(64)
def _address(kind_name: str, base_url: str, path: str) -> tuple[httpx2.URL, str]:
    """The URL, and as much of it as an error may show."""
    kind = get_kind(kind_name)
    with contextlib.suppress(httpx2.InvalidURL, ValueError):
        base = httpx2.URL(base_url.strip() or kind.base_url)
        if base.scheme in ("http", "https") and base.host and (base.port or 0) < 65_536:
            # People often paste the address of the operation itself.
            operations = "|".join(re.escape(other.wire.PATH) for other in KINDS.values())
            root = re.sub(f"/({operations})$", "", base.path.rstrip("/")) or kind.base_path
            url = base.copy_with(path=f"{root}/{path}", fragment=None)
            return url, str(url.copy_with(userinfo=b"", query=None))
    raise ProviderError("bad_base_url", "The base URL is missing, or is not an http:// or https:// address.")


def _headers(endpoint: Endpoint) -> dict[str, str]:
    kind, key = get_kind(endpoint.kind), endpoint.api_key.strip()
    headers = {**HEADERS, **kind.headers}
    if not (key.isascii() and key.isprintable()):
        raise ProviderError("provider_auth", "The API key holds characters that no key has. Enter it again.")
    if key:
        headers.update(
            {name: f"Bearer {key}" if name == "Authorization" else key for name in kind.key_headers}
        )
    elif kind.needs_key and endpoint.base_url in ("", kind.base_url):  # a gateway may add the key itself
        raise ProviderError("provider_auth", "No API key is set.")
    return headers
