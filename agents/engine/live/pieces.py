"""What a run tells its listeners while it works."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple


class Piece(NamedTuple):
    kind: str  # "text" or "reasoning" of the step at `position`, or one of the two below
    position: int = 0
    offset: int = 0
    text: str = ""


CHANGED = Piece("changed")  # the run has news in the journal
STEPPED = Piece("stepped")  # only its steps have


class Texts(defaultdict[tuple[int, str], str]):
    """Pieces put together by (position, kind). What follows a gap is dropped: the journal will bring it."""

    def __init__(self) -> None:
        super().__init__(str)

    def add(self, pieces: Iterable[Piece]) -> "Texts":
        for piece in pieces:
            if piece.text and len(self[piece.position, piece.kind]) == piece.offset:
                self[piece.position, piece.kind] += piece.text
        return self
