"""The words of a page in the order that they are drawn, with their places and marks."""

import contextlib
import ctypes
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, NamedTuple

from pypdfium2 import raw

from agents.documents.markdown import Mark
from agents.documents.pdf import direction
from agents.documents.pdf.ink import Box, Ink

_WORD, _SIGN = re.compile(r"[^\s\x02]+\x02?"), re.compile(r"[^\w\s\x02]")


@dataclass
class Link:
    address: str
    box: Box
    is_placed: bool = False


@dataclass(slots=True)
class Word:
    """Measured in points along its own direction of writing, with `baseline` growing upwards."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    turns: int  # quarter turns
    is_joined: bool  # to the word before it: a word is split where its font changes
    marks: list[Mark] = field(default_factory=list)
    address: str = ""
    cell: tuple[float, float] | None = None


class _Font(NamedTuple):
    size: float
    turns: int
    is_faint: bool


def read_words(page: Any, links: list[Link]) -> list[Word]:
    with contextlib.closing(page), contextlib.closing(page.get_textpage()) as text_page:
        return _Page(page, text_page.raw).words(links)


class _Page:
    def __init__(self, page: Any, handle: Any) -> None:
        self.handle, self.ink = handle, Ink(page)
        self.fonts: dict[bytes, _Font] = {}

    def words(self, links: list[Link]) -> list[Word]:
        codes = [
            raw.FPDFText_GetUnicode(self.handle, index)
            for index in range(raw.FPDFText_CountChars(self.handle))
        ]
        # PDFium puts U+0002 for a hyphen at the end of a line, and then leaves out the line break.
        letters = "".join([chr(code) if code < 0x110000 else "\ufffd" for code in codes])
        words, linked = [], {}
        for pieces in self._split(letters):
            for piece in pieces:
                text = "".join([letters[at] for at in piece]).replace("\x02", "-").replace("\uf0b7", "•")
                text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
                word, (left, bottom, right, top) = self._word(
                    text, piece[0], piece[-1], is_joined=piece is not pieces[0]
                )
                words.append(word)
                for number, link in enumerate(links):
                    across = min(right, link.box[2]) - max(left, link.box[0])
                    if across > 0 and link.box[1] <= (bottom + top) / 2 <= link.box[3]:
                        linked[number] = word
        for number, word in linked.items():
            if not word.address:
                word.address, links[number].is_placed = links[number].address, True
        return words

    def _split(self, letters: str) -> Iterator[list[list[int]]]:
        """Each word as its pieces, and each piece as the places of its letters."""
        done = 0
        for stretch in direction.STRETCH.finditer(letters):
            # Brackets and stops belong to the words that they touch.
            start, end = stretch.span()
            while start > done and _SIGN.match(letters, start - 1):
                start -= 1
            while _SIGN.match(letters, end):
                end += 1
            if self._font(start).turns == 0:
                yield from self._as_drawn(letters, done, start)
                glyphs = [
                    self._glyph(at, letters[at]) for at in range(start, end) if not letters[at].isspace()
                ]
                for word in direction.words_of(glyphs):
                    yield [list(piece) for _, piece in groupby(word, lambda at: round(self._font(at).size))]
                done = end
        yield from self._as_drawn(letters, done, len(letters))

    def _as_drawn(self, letters: str, start: int, end: int) -> Iterator[list[list[int]]]:
        """A word is split where a new piece of drawing starts, which may be raised or struck out."""
        for found in _WORD.finditer(letters, start, end):
            word = list(range(*found.span()))
            if len(word) == 1 or self._drawing(word[0]) == self._drawing(word[-1]):
                yield [word]
            else:
                yield [list(piece) for _, piece in groupby(word, self._drawing)]

    def _glyph(self, index: int, letter: str) -> direction.Glyph:
        box, x, y = raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetLooseCharBox(self.handle, index, box)
        raw.FPDFText_GetCharOrigin(self.handle, index, x, y)
        return direction.Glyph(index, letter, box.left, box.right, y.value, self._font(index).size)

    def _drawing(self, index: int) -> bytes:
        return bytes(raw.FPDFText_GetTextObject(self.handle, index))

    def _word(self, text: str, start: int, end: int, *, is_joined: bool) -> tuple[Word, Box]:
        first, last, x, y = raw.FS_RECTF(), raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetLooseCharBox(self.handle, start, first)
        raw.FPDFText_GetLooseCharBox(self.handle, end, last)
        raw.FPDFText_GetCharOrigin(self.handle, start, x, y)
        left, bottom = min(first.left, last.left), min(first.bottom, last.bottom)
        right, top = max(first.right, last.right), max(first.top, last.top)
        box, font = (left, bottom, right, top), self._font(start)
        along = [
            (left, right, y.value),
            (bottom, top, -x.value),
            (-right, -left, -y.value),
            (-top, -bottom, x.value),
        ]
        word = Word(text, *along[font.turns], font.size, font.turns, is_joined)
        if font.size < 1.5 or self.ink.is_outside(box) or (font.is_faint and self.ink.is_blank(box)):
            word.marks.append(Mark.HIDDEN)
        if font.turns == 0 and self.ink.is_struck(left, right, y.value, font.size):
            word.marks.append(Mark.STRUCK)
        if font.turns == 0:
            word.cell = self.ink.cell_around((left + right) / 2, (bottom + top) / 2)
        return word, box

    def _font(self, index: int) -> _Font:
        drawing = raw.FPDFText_GetTextObject(self.handle, index)
        if (key := bytes(drawing)) not in self.fonts:
            matrix, colour = raw.FS_MATRIX(), [ctypes.c_uint() for _ in "rgba"]
            raw.FPDFText_GetMatrix(self.handle, index, matrix)
            raw.FPDFText_GetFillColor(self.handle, index, *colour)
            size = abs(raw.FPDFText_GetFontSize(self.handle, index)) * math.hypot(matrix.c, matrix.d)
            turns = round(math.atan2(matrix.b, matrix.a) / (math.pi / 2)) % 4
            is_faint = min(part.value for part in colour[:3]) > 240 or colour[3].value < 10
            is_faint |= raw.FPDFTextObj_GetTextRenderMode(drawing) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
            # A font that is drawn by its own instructions states a size of 1, whatever it shows.
            shown = raw.FS_RECTF()
            raw.FPDFText_GetLooseCharBox(self.handle, index, shown)
            size = max(size, 0.6 * (shown.right - shown.left if turns % 2 else shown.top - shown.bottom))
            self.fonts[key] = _Font(size, turns, is_faint)
        return self.fonts[key]
