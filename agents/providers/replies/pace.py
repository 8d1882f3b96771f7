"""When a reply is read, and when its text is handed on.

Waking for a piece costs far more than the piece does. So the first piece is handed on at once, and then the
pauses between reads double, up to one that a person does not notice. No pause is longer than the reply has
been flowing, so a short reply ends hardly later than it would have.

From then on a process reads all its replies in rounds, one after another. When it is overloaded, the
rounds take longer, so text comes in larger pieces and costs less.
"""

import time
from collections.abc import Callable

from agents.providers.messages import Channel
from agents.providers.replies.reader import ReplyReader
from tools.plumbing.wakeups import Bell, WakeLine

ROUND_SECONDS = 0.08
PATIENCE_SECONDS = 3  # for a place in a round

_round = WakeLine()


class ListenerFailed(BaseException):
    """Carries the listener's own error through the HTTP client, which would take it for the server's."""


class Pace:
    def __init__(self, reader: ReplyReader, tell: Callable[[Channel, str], None]) -> None:
        self._reader, self._tell = reader, tell
        self._flowing_since = 0.0
        self._bell: Bell | None = None  # while it is in a round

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
        self.step_aside()
        reader = self._reader
        if (self.hand_on() or reader.calls) and not self._flowing_since:
            self._flowing_since = time.monotonic()
        elif self._flowing_since and caught_up and not (reader.reason or reader.over):
            self._pause()

    def step_aside(self) -> None:
        """Let the next reply of the round be read. Call it before every wait, and at the end."""
        if self._bell:
            _round.leave(self._bell)
            self._bell = None

    def _pause(self) -> None:
        now = time.monotonic()
        if (flowing := now - self._flowing_since) < ROUND_SECONDS:
            time.sleep(flowing)
            return
        self._bell = Bell()
        _round.join(self._bell)
        self._bell.wait(PATIENCE_SECONDS)
        if (early := now - now % ROUND_SECONDS + ROUND_SECONDS - time.monotonic()) > 0:
            time.sleep(early)
