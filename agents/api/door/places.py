"""Who works and who waits. All of it runs on the event loop, so nothing is locked."""

import asyncio
from collections import Counter, deque
from dataclasses import dataclass, field
from enum import Enum

from agents.conf import conf
from agents.errors import Overloaded

# A request that keeps its place for longer is waiting for something, and must not keep others out.
RECEIVE_SECONDS, WORK_SECONDS = 0.1, 2
STRANGERS_PART = 0.9

# Each has lines of its own, so that following an accepted run never waits behind starting more.
Purpose = Enum("Purpose", ["READ", "WRITE", "GO_ON"])


@dataclass(eq=False)
class Ticket:
    caller: str
    known: bool  # whether the site has let this caller in before
    purpose: Purpose
    path: str = ""
    called: asyncio.Future[Overloaded | None] = field(default_factory=asyncio.Future)
    place: str = ""  # the kind that it holds
    in_line: bool = False
    timer: asyncio.TimerHandle | None = None

    @property
    def line(self) -> tuple[str, Purpose]:
        return self.caller, self.purpose


class Places:
    """The callers' lines take turns at `REQUESTS_AT_ONCE` places. Whoever has no line uses other places."""

    def __init__(self) -> None:
        self._lines: dict[tuple[str, Purpose], deque[Ticket]] = {}  # the first is served next
        self._waiting: Counter[Purpose] = Counter()
        self._queued: Counter[str] = Counter()  # by caller
        self._shortest_next = False
        self._taken: Counter[str] = Counter()  # by kind of place
        self._working: Counter[str] = Counter()  # by caller

    def join(self, ticket: Ticket) -> None:
        """`ticket.called` gives None when the request may work, or else its refusal."""
        size, caller = conf.REQUESTS_AT_ONCE, ticket.caller
        kind = "known" if ticket.known else "stranger"
        if not self._queued[caller] and self._working[caller] < size and self._taken[kind] < 2 * size:
            return self._admit(ticket, kind)
        if ticket.purpose is not Purpose.GO_ON:  # what has begun is never refused
            # Anyone can invent credentials, so strangers leave part of the room to people who are known.
            room = conf.MAX_WAITING_REQUESTS * (1 if ticket.known else STRANGERS_PART)
            own = len(self._lines.get(ticket.line, ()))
            if refusal := Overloaded.beyond_share(own, free=room - self._waiting[ticket.purpose]):
                return ticket.called.set_result(refusal)
        self._lines.setdefault(ticket.line, deque()).append(ticket)
        self._waiting[ticket.purpose] += 1
        self._queued[caller] += 1
        ticket.in_line = True
        return self._serve()

    def hold(self, ticket: Ticket, seconds: float) -> None:
        """Let it keep its place for so long, if it still has one."""
        if ticket.place:
            _stop_timer(ticket)
            ticket.timer = asyncio.get_running_loop().call_later(seconds, self.leave, ticket)

    def leave(self, ticket: Ticket) -> None:
        """Give up its place, or its wait for one. It may be called again."""
        if ticket.in_line:
            self._step_out(ticket)
        elif ticket.place:
            self._taken[ticket.place] -= 1
            _count_down(self._working, ticket.caller)
            ticket.place = ""
            _stop_timer(ticket)
            self._serve()

    def refuse_alike(self, ticket: Ticket) -> None:
        """This request was told to come back later. Those like it need not wait to hear the same."""
        for other in [each for each in self._lines.get(ticket.line, ()) if each.path == ticket.path]:
            self._step_out(other)
            if not other.called.cancelled():
                other.called.set_result(Overloaded(own_fault=True))

    def _serve(self) -> None:
        # Threads share one core, so the lines slow to one place while a person without a line is served.
        while self._lines and self._taken["line"] < (1 if self._taken["known"] else conf.REQUESTS_AT_ONCE):
            key = self._next_line()
            self._lines[key] = self._lines.pop(key)  # to the back
            ticket = self._lines[key][0]
            self._step_out(ticket)
            self._admit(ticket, "line")

    def _next_line(self) -> tuple[str, Purpose]:
        """Every other place goes to whoever asks for least, so that they soon have no line again."""
        self._shortest_next = not self._shortest_next
        if self._shortest_next:
            return min(self._lines, key=lambda line: self._queued[line[0]])
        return next(iter(self._lines))

    def _admit(self, ticket: Ticket, kind: str) -> None:
        ticket.place = kind
        self._taken[kind] += 1
        self._working[ticket.caller] += 1
        self.hold(ticket, WORK_SECONDS)
        if not ticket.called.cancelled():
            ticket.called.set_result(None)

    def _step_out(self, ticket: Ticket) -> None:
        ticket.in_line = False
        self._waiting[ticket.purpose] -= 1
        _count_down(self._queued, ticket.caller)
        self._lines[ticket.line].remove(ticket)
        if not self._lines[ticket.line]:
            del self._lines[ticket.line]


def _count_down(counts: Counter[str], caller: str) -> None:
    counts[caller] -= 1
    if not counts[caller]:
        del counts[caller]


def _stop_timer(ticket: Ticket) -> None:
    if ticket.timer:
        ticket.timer.cancel()
        ticket.timer = None
