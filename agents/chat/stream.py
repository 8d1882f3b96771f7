"""A run's events as changes to the page. Each connection tells the whole run from its start."""

from collections.abc import Iterator
from typing import Any

from agents.chat import history, markdown, parts
from agents.models import Run
from agents.services.access import Actor
from agents.services.conversations.state import mark_seen
from agents.services.runs.events import Event, follow
from tools.plumbing.connections import release_connections

# An unfinished block is rendered again only once it has grown by a share of its length.
# So even a single huge block costs a constant times its length.
GROWTH, GROWTH_WHEN_LONG = 1 / 64, 1 / 8
LONG_CHARS = 4000


class Prose:
    """Text that is still arriving. Blocks that are complete are rendered and sent only once."""

    def __init__(self, kind: str, calls_before: int) -> None:
        self._identity = {"type": kind, "key": parts.prose_key(kind, calls_before)}
        self._tail, self._unsent, self._begun = "", "", False
        self._too_costly = False
        self._credit = 0.0  # in characters that may be rendered ahead of their turn

    def add(self, text: str) -> Iterator[parts.Part]:
        self._unsent += text
        self._credit += len(text) / GROWTH_WHEN_LONG
        growth = GROWTH if len(self._tail) < LONG_CHARS else GROWTH_WHEN_LONG
        if len(self._unsent) >= len(self._tail) * growth:
            yield from self.flush()

    def pause(self) -> Iterator[parts.Part]:
        """Shows what is held back, unless the model has paused after nearly every word."""
        if self._unsent and self._credit >= len(self._tail):
            self._credit -= len(self._tail)
            yield from self.flush()

    def flush(self) -> Iterator[parts.Part]:
        if self._unsent:
            field = "append" if self._begun else "html"
            self._tail, self._unsent, self._begun = self._tail + self._unsent, "", True
            settled, tail = self._render()
            yield self._identity | {field: settled, "tail": tail}

    def _render(self) -> tuple[str, str]:
        if not self._too_costly:
            try:
                settled, tail = markdown.split_settled(self._tail)
                html = markdown.formatted(settled), markdown.formatted(tail)
            except markdown.TooCostly:
                self._too_costly = True
            else:
                self._tail = tail
                return html
        return "", markdown.plain(self._tail)


def changes(actor: Actor, run: Run) -> Iterator[Event | None]:
    """`part` adds or updates a piece, `drop` removes some, and `done` brings the turn as it was stored."""
    teller = _Teller(actor, run)
    for event in follow(actor, run):
        told = [Event("", kind, data) for kind, data in teller.tell(event)]
        yield from told
        if not told:
            yield None


class _Teller:
    def __init__(self, actor: Actor, run: Run) -> None:
        self.actor, self.run = actor, run
        self.calls: dict[int, dict[str, Any]] = {}
        self.prose: dict[str, Prose] = {}
        self.undecided: list[str] = []

    def tell(self, event: Event | None) -> Iterator[tuple[str, dict[str, Any]]]:
        kind, data = (event.type, event.data) if event else ("pause", {})
        for name, prose in self.prose.items():
            if name != kind:
                goes_on = kind in ("pause", "text", "reasoning")
                yield from (("part", part) for part in (prose.pause() if goes_on else prose.flush()))
        if kind in ("text", "reasoning"):
            prose = self.prose.setdefault(kind, Prose(kind, len(self.calls)))
            yield from (("part", part) for part in prose.add(data["text"]))
        elif kind == "reset":
            self.prose = {}
            yield "drop", {"keys": [parts.prose_key(name, len(self.calls)) for name in ("text", "reasoning")]}
        elif kind in ("tool_call", "tool_result"):
            self.prose = {}
            self.calls[data["id"]] = self.calls.get(data["id"], {}) | data
            yield "part", parts.call(self.calls[data["id"]])
        elif kind == "approval":
            self.undecided.append(data["id"])
        elif kind == "status":
            yield kind, data
        elif kind == "done":
            turn = None
            if self.actor.owns(self.run):
                mark_seen(self.run.conversation_id)
                turn = history.turn_of(self.actor, self.run)
            release_connections()
            yield kind, {"turn": turn}
        if self.undecided and kind in ("approval", "status", "tool_result"):
            yield from (("part", part) for part in self._approvals())

    def _approvals(self) -> list[parts.Part]:
        """A decision has no event of its own, so they are read again whenever the run moves."""
        rows = self.run.all_approvals.filter(pk__in=self.undecided).select_related("step")
        found = [parts.approval(self.actor, row) for row in rows.order_by("created_at")]
        release_connections()
        self.undecided = [part["id"] for part in found if part["status"] == "pending"]
        return found
