"""The HTTP clients that the SDK sends through."""

import contextlib
import os
import ssl
import threading
from collections.abc import Iterator
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpx2

from agents.providers.client.sockets import use_watched_sockets
from agents.providers.replies.classify import classify

SEATS_PER_CLIENT = 32
MAX_ERROR_BYTES = 64_000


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


@contextlib.contextmanager
def borrow() -> Iterator[httpx2.Client]:
    seats = _seats.setdefault(os.getpid(), _Seats())
    client = seats.take()
    try:
        yield client
    finally:
        seats.give_back(client)


def _new_client(tls: ssl.SSLContext) -> httpx2.Client:
    http = httpx2.Client(
        verify=tls,
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=16, keepalive_expiry=30),
        follow_redirects=False,
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        event_hooks={"response": [_raise_for_status]},
    )
    use_watched_sockets(http)
    return http


def _raise_for_status(response: httpx2.Response) -> None:
    """Left to itself, the SDK would read an error's body without any limit."""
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
    # A server may quote the token of the machine's identity, which only the request knows.
    for name in ("Authorization", "X-Amz-Security-Token"):
        if len(token := response.request.headers.get(name, "").removeprefix("Bearer ")) >= 20:
            text = text.replace(token, "[key]")
    raise classify(text, response.status_code, response.headers)
