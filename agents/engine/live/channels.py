"""Live text on its way to listeners: through Redis, or in memory when there is no Redis.

Nothing depends on it. The journal holds every event, and a channel only makes them arrive sooner.
"""

import threading
import time
from weakref import WeakValueDictionary

from agents.conf import conf
from agents.engine.live import relay
from agents.engine.live.pieces import CHANGED, Piece, Texts
from agents.engine.live.server import redis_is_away

_MISSED = Piece("missed")  # the inbox was not listening for a while
# Without Redis a listener looks at the journal: often at first, and then less and less.
POLL_SHORTEST_SECONDS, POLL_LONGEST_SECONDS, POLL_PART_OF_AGE = 0.02, 5, 0.25
CROWD, MOST_STRETCH = 400, 5


class MemoryChannel:
    """One for each run in this process, for as long as someone holds it."""

    def __init__(self) -> None:
        self._pieces: list[Piece] = []
        self._arrival = threading.Condition()

    def publish(self, *pieces: Piece) -> None:
        with self._arrival:
            self._pieces += pieces
            self._arrival.notify_all()

    def read(self, after: int | None, seconds: float) -> tuple[list[Piece], int]:
        """The pieces after a mark (None: all), waiting up to `seconds` for one, and the next mark."""
        start = after or 0
        with self._arrival:
            self._arrival.wait_for(lambda: len(self._pieces) > start, seconds)
            return self._pieces[start:], len(self._pieces)

    def texts(self) -> Texts:
        return Texts().add(self.read(None, 0)[0])


class RedisChannel:
    """Listeners read a memory channel that the process's inbox fills. A piece may come twice."""

    def __init__(self, run_id: str) -> None:
        self._id = run_id
        self._heard: MemoryChannel | None = None
        self._behind = True
        self._opened_at = self._poll_at = time.monotonic()

    def publish(self, piece: Piece) -> None:
        relay.outbox().put(self._id, piece)

    def read(self, after: int | None, seconds: float) -> tuple[list[Piece], int]:
        if self._heard is None:
            self._heard = _in_memory(self._id)
            relay.listen(_deliver)
        if away := redis_is_away():
            seconds = min(seconds, max(0, self._poll_at - time.monotonic()))
        pieces, mark = self._heard.read(after, 0 if after is None else seconds)
        self._behind |= away or after is None or _MISSED in pieces
        if self._behind and (stored := relay.stored(self._id)) is not None:
            self._behind = False
            return [*stored, *pieces, CHANGED], mark
        if self._behind and (now := time.monotonic()) >= self._poll_at:
            pause = (now - self._opened_at) * POLL_PART_OF_AGE
            self._poll_at = now + min(max(pause, POLL_SHORTEST_SECONDS), POLL_LONGEST_SECONDS)
            return [*pieces, CHANGED], mark
        return pieces, mark

    def texts(self) -> Texts:
        return Texts().add(relay.stored(self._id) or ())


_channels: WeakValueDictionary[str, MemoryChannel] = WeakValueDictionary()
_lock = threading.Lock()


def channel(run_id: object) -> MemoryChannel | RedisChannel:
    return RedisChannel(str(run_id)) if conf.REDIS_URL else _in_memory(str(run_id))


def stretched(seconds: float) -> float:
    """For a pause between a listener's own checks. A crowd of them must not fill the process with those."""
    return seconds * min(max(1, len(_channels) / CROWD), MOST_STRETCH)


def _in_memory(run_id: str) -> MemoryChannel:
    with _lock:
        return _channels.setdefault(run_id, MemoryChannel())


def _deliver(batch: relay.Batch | None) -> None:
    with _lock:
        found = {key: _channels.get(key) for key in (list(_channels) if batch is None else batch)}
    for key, heard in found.items():
        if heard:
            heard.publish(*([_MISSED] if batch is None else map(Piece._make, batch[key])))
