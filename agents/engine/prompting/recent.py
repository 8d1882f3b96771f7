"""The latest turns of a conversation that fit into a request. Only those are read."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

from agents import models
from agents.engine.prompting import window
from agents.providers import Message
from tools.plumbing import sql

LEAST_LIMIT = 40


class Row(NamedTuple):
    """What a request needs of a conversation's message."""

    id: int
    role: str
    content: str
    extra: dict[str, Any]
    internal: bool
    offset: int

    def message(self) -> Message:
        return cast(Message, {"role": self.role, "content": self.content, **self.extra})

    def limited(self, limit: int) -> "Row":
        return self._replace(extra={**self.extra, "limit": min(limit, self.extra.get("limit", limit))})


class Recent:
    """The turns before the offset `end`. `measure` counts the tokens of rows as they would be sent."""

    def __init__(self, conversation_id: Any, end: int, measure: Callable[[Sequence[Row]], int]) -> None:
        self.conversation_id, self.end, self.measure = conversation_id, end, measure
        self._read: dict[tuple[int, int], list[Row]] = {}

    def within(self, window_size: int, taken: int) -> list[Row]:
        """A turn that is too large is abridged, or it would push out every turn before it."""
        room = window_size - taken
        rows: list[Row] = []
        upto, saved = self.end, 0
        while upto > (start := window.history_start(self.end - saved, room)):
            rows = self._turns(start, upto) + rows
            upto = rows[0].offset if rows else upto
            if upto - start <= room // 4 or not (turn := self._turn_before(upto)):
                break
            size, left = upto - turn[0].offset, room - (self.end - saved - upto)
            if size <= window_size and not any(row.extra.get("attachments") for row in turn):
                break  # an ordinary turn, at the window's edge
            if size > left:
                turn = [row.limited(max(LEAST_LIMIT, left // 4 // len(turn))) for row in turn]
                if (abridged := self.measure(turn)) > left:
                    break
                saved += size - abridged
            rows, upto = turn + rows, turn[0].offset
        return rows

    def _turns(self, start: int, upto: int) -> list[Row]:
        if (start, upto) not in self._read:
            where = {"conversation": self.conversation_id, "offset__gte": start, "offset__lt": upto}
            rows = [Row(*row) for row in sql.values(models.Message, Row._fields, order="offset", **where)]
            opens = (i for i, row in enumerate(rows) if row.role == "user" and not row.internal)
            self._read[start, upto] = rows[next(opens, len(rows)) :]
        return self._read[start, upto]

    def _turn_before(self, upto: int) -> list[Row]:
        where = {"conversation": self.conversation_id, "role": "user", "internal": False, "offset__lt": upto}
        found = sql.values(models.Message, ("offset",), order="-offset", at=0, **where)
        return self._turns(found[0][0], upto) if found else []
