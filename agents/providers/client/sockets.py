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
from httpcore2._backends.sync import SyncStream

from agents.providers.abort import Abort
from agents.providers.client.chunks import Joiner

T = TypeVar("T")


@dataclass
class Limits:
    abort: Abort
    deadline: float  # on the monotonic clock

    def wait(self, timeout: float | None) -> float:
        """How long the next wait may last."""
        self.abort.check()
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise httpcore2.ReadTimeout("timed out")
        return left if timeout is None else min(left, timeout)


current_limits: ContextVar[Limits] = ContextVar("steward_provider_limits")


def _watched(waiting: socket.socket, timeout: float | None, operation: Callable[[float], T]) -> T:
    limits = current_limits.get()
    limits.abort.watch(waiting)
    try:
        return operation(limits.wait(timeout))
    finally:
        limits.abort.unwatch(waiting)


class Stream(httpcore2.NetworkStream):
    def __init__(self, inner: httpcore2.NetworkStream) -> None:
        self._inner = inner
        self._socket: socket.socket = inner.get_extra_info("socket")
        self._join = Joiner()

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._join(_watched(self._socket, timeout, lambda wait: self._inner.read(max_bytes, wait)))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._join = Joiner()  # a request goes out, so what comes next is a new reply
        # In slices, or a slow reader would get a fresh timeout for each few bytes.
        for start in range(0, len(buffer), 65_536):
            self._write(buffer[start : start + 65_536], timeout)

    def _write(self, piece: bytes, timeout: float | None) -> None:
        _watched(self._socket, timeout, lambda wait: self._inner.write(piece, wait))

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.NetworkStream:
        try:
            # The handshake detaches our socket object, so watch a second handle on the same connection.
            with socket.fromfd(self._socket.fileno(), self._socket.family, self._socket.type) as twin:
                return Stream(
                    _watched(
                        twin, timeout, lambda wait: self._inner.start_tls(ssl_context, server_hostname, wait)
                    )
                )
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._inner.close()

    def get_extra_info(self, info: str) -> Any:
        return self._inner.get_extra_info(info)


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
            with selectors.DefaultSelector() as selector:
                selector.register(connection, selectors.EVENT_WRITE)
                # Only Linux can shut down a socket that is still connecting, so this one wait polls.
                while not selector.select(0.02):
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
    return Stream(SyncStream(connection))
