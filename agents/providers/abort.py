"""Stopping an attempt from another thread."""

import contextlib
import socket
import threading


class Aborted(Exception):
    """The attempt was stopped through its `Abort`."""


class Abort:
    """Shutting down the socket that a thread waits on wakes it at once, with no thread to watch over it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._set = False
        self._sockets: set[socket.socket] = set()

    def set(self) -> None:
        with self._lock:
            self._set = True
            for waiting in self._sockets:
                with contextlib.suppress(OSError):
                    waiting.shutdown(socket.SHUT_RDWR)

    def is_set(self) -> bool:
        return self._set

    def check(self) -> None:
        if self._set:
            raise Aborted

    def watch(self, waiting: socket.socket) -> None:
        with self._lock:
            self.check()
            self._sockets.add(waiting)

    def unwatch(self, waiting: socket.socket) -> None:
        with self._lock:
            self._sockets.discard(waiting)
