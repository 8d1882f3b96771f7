"""Pooled sockets whose every wait obeys the abort and the deadline of the attempt that is using them."""

import errno
import os
import selectors
import socket
import ssl
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

import httpcore2
import httpx2

from agents.providers.abort import Abort
from agents.providers.client.tls import TlsStream
from tools.plumbing.sockets import is_ready

T = TypeVar("T")
_ERRORS = {
    selectors.EVENT_READ: (httpcore2.ReadTimeout, httpcore2.ReadError),
    selectors.EVENT_WRITE: (httpcore2.WriteTimeout, httpcore2.WriteError),
}


@dataclass
class Limits:
    abort: Abort
    deadline: float  # on the monotonic clock
    # Called before each read of the socket, with whether the last one took all that had arrived.
    before_read: Callable[[bool], None] = lambda caught_up: None
    before_wait: Callable[[], None] = lambda: None

    def wait(self, timeout: float | None) -> float:
        """How long the next wait may last."""
        self.abort.check()
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise httpcore2.ReadTimeout("timed out")
        return left if timeout is None else min(left, timeout)


current_limits: ContextVar[Limits] = ContextVar("steward_provider_limits")


class Stream(httpcore2.NetworkStream):
    def __init__(self, connection: socket.socket) -> None:
        self._socket, self._caught_up = connection, True

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        current_limits.get().before_read(self._caught_up)
        data = self._when_ready(selectors.EVENT_READ, self._socket.recv, max_bytes, timeout)
        self._caught_up = len(data) < max_bytes / 4
        return data

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        rest = memoryview(buffer)
        while rest:
            rest = rest[self._when_ready(selectors.EVENT_WRITE, self._socket.send, rest, timeout) :]

    def _when_ready(self, event: int, operation: Callable[[Any], T], given: Any, timeout: float | None) -> T:
        """The socket does not block. It is tried first, because after a pause it is nearly always ready."""
        limits, (late, broken) = current_limits.get(), _ERRORS[event]
        while True:
            seconds = limits.wait(timeout)
            try:
                return operation(given)
            except BlockingIOError:
                pass
            except OSError as error:
                raise broken(str(error)) from error
            limits.before_wait()
            limits.abort.watch(self._socket)
            try:
                if not is_ready(self._socket, event, seconds):
                    raise late("timed out")
            finally:
                limits.abort.unwatch(self._socket)

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.NetworkStream:
        return TlsStream(self, ssl_context, server_hostname, timeout)

    def close(self) -> None:
        self._socket.close()

    def get_extra_info(self, info: str) -> Any:
        """An idle connection that can be read has been closed by its server, and the pool drops it."""
        if info == "is_readable":
            return self._socket.fileno() < 0 or is_ready(self._socket)
        return None


class Backend(httpcore2.SyncBackend):
    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Any = None,
    ) -> httpcore2.NetworkStream:
        try:
            *first, last = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            for family, _, _, _, address in first:
                try:
                    return _connect(family, address, timeout)
                except OSError:
                    continue
            return _connect(last[0], last[4], timeout)
        except (OSError, UnicodeError) as error:
            raise httpcore2.ConnectError(str(error)) from error


def use_watched_sockets(http: httpx2.Client) -> None:
    """httpx2 has no argument for this, so check that what we replace is still what we know."""
    # The mounts are the proxies that the environment names.
    for transport in filter(None, (http._transport, *http._mounts.values())):
        pool: Any = getattr(transport, "_pool", None)
        if type(getattr(pool, "_network_backend", None)) is not httpcore2.SyncBackend:
            raise RuntimeError(
                f"With httpx2 {httpx2.__version__} and httpcore2 {httpcore2.__version__}, a model call could "
                "be neither cancelled nor timed out. Upgrade django-steward, or install 2.18 of both."
            )
        pool._network_backend = Backend()


def _connect(family: int, address: Any, timeout: float | None) -> Stream:
    limits = current_limits.get()
    give_up = time.monotonic() + limits.wait(timeout)
    connection = socket.socket(family, socket.SOCK_STREAM)
    try:
        connection.setblocking(False)
        status = connection.connect_ex(address)
        if status in (errno.EINPROGRESS, errno.EWOULDBLOCK):
            # Only Linux can shut down a socket that is still connecting, so this one wait polls.
            while not is_ready(connection, selectors.EVENT_WRITE, 0.02):
                limits.abort.check()
                if time.monotonic() > give_up:
                    raise TimeoutError("timed out while connecting")
            status = connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        if status:
            raise OSError(status, os.strerror(status))
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    except BaseException:
        connection.close()
        raise
    return Stream(connection)
