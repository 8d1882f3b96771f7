"""When a reply is read, and when its text is handed on.

Waking for a piece costs far more than the piece does. So the first piece is handed on at once, and then the
pauses between reads double, up to one that a person does not notice. No pause is longer than the reply has
been flowing, so a short reply ends hardly later than it would have.
"""

import time
from collections.abc import Callable

from agents.providers.messages import Channel
from agents.providers.replies.reader import ReplyReader

LONGEST_PAUSE_SECONDS = 0.08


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
            time.sleep(min(time.monotonic() - self._flowing_since, LONGEST_PAUSE_SECONDS))
