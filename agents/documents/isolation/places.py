"""Decides whose file is read next."""

import threading
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal


class Busy(Exception):
    def __init__(self, limit: Literal["own_queue", "queue", "patience"]) -> None:
        self.limit = limit


@dataclass(eq=False)
class _Ticket:
    person: Hashable


class Places:
    """People take turns, and half of the places are kept for those who have none."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._reading: list[Hashable] = []
        self._waiting: list[_Ticket] = []

    @contextmanager
    def take(
        self, person: Hashable, *, size: int, queue: int | None, seconds: float | None
    ) -> Iterator[None]:
        """Raises `Busy` after `seconds`, or if `queue` files wait, or half as many of this person's."""
        ticket = _Ticket(person)
        with self._changed:
            self._waiting.append(ticket)
            try:
                if queue is not None and self._next(size) is not ticket:
                    self._refuse_beyond(queue, person)
                if not self._changed.wait_for(lambda: self._next(size) is ticket, seconds):
                    raise Busy("patience")
                self._reading.append(person)
            finally:
                self._waiting.remove(ticket)
                self._changed.notify_all()
        try:
            yield
        finally:
            with self._changed:
                self._reading.remove(person)
                self._waiting.sort(key=lambda waiting: waiting.person == person)
                self._changed.notify_all()

    def _next(self, size: int) -> _Ticket | None:
        for ticket in self._waiting:
            if len(self._reading) < (size // 2 if ticket.person in self._reading else size):
                return ticket
        return None

    def _refuse_beyond(self, queue: int, person: Hashable) -> None:
        own = sum(ticket.person == person for ticket in self._waiting)
        if own > queue // 2:
            raise Busy("own_queue")
        if len(self._waiting) > queue:
            raise Busy("queue")
