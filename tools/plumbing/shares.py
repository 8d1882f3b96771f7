"""How a pool is shared among those who ask. Run threads, reads, tools' connections and streams all use it."""

import math
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Generic, NamedTuple, TypeVar

from tools.conf import conf

T = TypeVar("T")


class Asker(NamedTuple):
    """Someone's background work counts apart from their conversations, so that it cannot hold those up."""

    who: str = ""  # any text that tells one asker from another
    background: bool = False


_asker: ContextVar[Asker | None] = ContextVar("steward_asker", default=None)


def current_asker() -> Asker:
    return _asker.get() or Asker()


@contextmanager
def working_for(asker: Asker) -> Iterator[None]:
    token = _asker.set(asker)
    try:
        yield
    finally:
        _asker.reset(token)


class Shares(Generic[T]):
    """Counts a pool's places and queues the items that wait for one. Its owner does the locking."""

    def __init__(self, size: Callable[[], int], *, reserve: bool = True) -> None:
        self._size, self._reserve = size, reserve
        self._held: Counter[Asker] = Counter()
        self._queues: dict[Asker, OrderedDict[T, None]] = {}  # whoever was served longest ago comes first
        self.in_use = 0

    @property
    def is_wanted(self) -> bool:
        return bool(self._queues)

    def has_room(self, asker: Asker) -> bool:
        """The more someone holds, the more of the reserve they must leave: half of it from their second
        place on, then two thirds, and so on. One asker can always have more than half of the pool."""
        size, held = max(1, int(self._size())), self._held[asker]
        reserve = size * conf.RESERVED_SHARE if self._reserve else 0
        return size - self.in_use > min(math.ceil(reserve * held / (held + 1)), (size - 1) // 2)

    def held_by(self, asker: Asker) -> int:
        return self._held[asker]

    def take(self, asker: Asker) -> None:
        self._held[asker] += 1
        self.in_use += 1

    def give_back(self, asker: Asker) -> None:
        self._held[asker] -= 1
        self.in_use -= 1
        if not self._held[asker]:
            del self._held[asker]

    def enqueue(self, item: T, asker: Asker, *, first: bool = False) -> None:
        """An item waits once, however often it is added. `first` puts it ahead of its asker's others."""
        queue = self._queues.setdefault(asker, OrderedDict())
        queue[item] = None
        if first:
            queue.move_to_end(item, last=False)

    def withdraw(self, item: T, asker: Asker) -> None:
        if queue := self._queues.get(asker):
            queue.pop(item, None)
            if not queue:
                del self._queues[asker]

    def admit(self) -> Iterator[tuple[T, Asker]]:
        """Give places to waiting items, in turn, for as long as there is room."""
        while self._queues and self.in_use < max(1, self._size()):
            in_turn = sorted(self._queues, key=self._precedence)
            if (asker := next(filter(self.has_room, in_turn), None)) is None:
                return
            queue = self._queues.pop(asker)
            item, _ = queue.popitem(last=False)
            if queue:
                self._queues[asker] = queue
            self.take(asker)
            yield item, asker

    def _precedence(self, asker: Asker) -> tuple[bool, bool, int]:
        """Background work comes last, except for its first place, so that it never stands still."""
        held = self._held[asker]
        return held > 0, asker.background, held
