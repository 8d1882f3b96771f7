"""When a reply is read, and when its text is handed on.

Waking for a piece costs far more than the piece does. So the first piece is handed on at once, and then the
pauses between reads double, up to one that a person does not notice. No pause is longer than the reply has
been flowing, so a short reply ends hardly later than it would have.
"""

import time
from collections.abc import Callable

from agents.providers.messages import Channel
from agents.providers.replies.reader import ReplyReader

USUAL_PAUSE_SECONDS, BUSY_PAUSE_SECONDS = 0.08, 0.6
BUSY_SHARE = 0.7  # of one core, which is all that a Python process can use
GAUGE_SECONDS = 0.5


class _Gauge:
    """A process that cannot keep up sends text in larger pieces, so that runs wait less for their turn."""

    def __init__(self) -> None:
        self._pause, self._at, self._cpu = USUAL_PAUSE_SECONDS, time.monotonic(), time.process_time()

    def pause(self) -> float:
        now = time.monotonic()
        if (elapsed := now - self._at) >= GAUGE_SECONDS:
            cpu = time.process_time()
            factor = 1.5 if cpu - self._cpu > BUSY_SHARE * elapsed else 0.8 ** (elapsed / GAUGE_SECONDS)
            self._pause = min(max(self._pause * factor, USUAL_PAUSE_SECONDS), BUSY_PAUSE_SECONDS)
            self._at, self._cpu = now, cpu
        return self._pause


_gauge = _Gauge()


class ListenerFailed(BaseException):
    """Carries the listener's own error through the HTTP client, which would take it for the server's."""


class Pace:
    def __init__(self, reader: ReplyReader, tell: Callable[[Channel, str], None]) -> None:
        self._reader, self._tell = reader, tell
        self._flowing_since = 0.0

    def hand_on(self) -> bool:
        """Whether there was new text."""
        deltas = self._reader.text.take()
        try:
            for delta in deltas:
                self._tell(*delta)
        except Exception as error:
            raise ListenerFailed(error) from None
        return bool(deltas)

    def before_read(self, caught_up: bool) -> None:
        reader = self._reader
        if (self.hand_on() or reader.calls) and not self._flowing_since:
            self._flowing_since = time.monotonic()
        elif self._flowing_since and caught_up and not (reader.reason or reader.over):
            time.sleep(min(time.monotonic() - self._flowing_since, _gauge.pause()))
