"""Sends hints to the broker on a thread of its own, so that no request waits for a silent one."""

import functools
import os
import threading
from collections import deque
from collections.abc import Callable

# The sweep finds a run whose hint is dropped, or is still here when the process ends.
KEPT = 5000


class Sender:
    def __init__(self) -> None:
        self._waiting: deque[Callable[[], None]] = deque(maxlen=KEPT)
        self._arrival = threading.Condition()
        threading.Thread(target=self._send_for_ever, name="steward-hints", daemon=True).start()

    def put(self, send: Callable[[], None]) -> None:
        with self._arrival:
            self._waiting.append(send)
            self._arrival.notify()

    def _send_for_ever(self) -> None:
        while True:
            with self._arrival:
                self._arrival.wait_for(lambda: self._waiting)
                send = self._waiting.popleft()
            send()


@functools.cache
def _sender(pid: int) -> Sender:
    return Sender()


def later(send: Callable[..., None], *arguments: object) -> None:
    """`send` must not raise."""
    _sender(os.getpid()).put(functools.partial(send, *arguments))
