"""Puts Arabic and Hebrew in reading order, by where the letters stand.

PDFium turns each piece of drawing round by itself, and browsers draw such text a letter at a time.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LETTER = "[\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdcf\ufdf0-\ufefc]"
# From one such letter to another, with no letter of another script between them.
STRETCH = re.compile(rf"{_LETTER}(?:(?:(?!{_LETTER})\W|\d)*+{_LETTER})+")
_NUMBER = re.compile(r"\d+(?:[-+.,:/٫٬]\d+)*")
WORD_GAP = 0.15  # in font sizes


class Glyph(NamedTuple):
    place: int  # in the page's text
    letter: str
    left: float
    right: float
    baseline: float
    size: float


def words_of(glyphs: list[Glyph]) -> Iterator[list[int]]:
    """The words of a stretch, each as the places of its letters. Give it no spaces: the gaps tell."""
    line: list[Glyph] = []
    for glyph in glyphs:
        if line and abs(glyph.baseline - line[0].baseline) > 0.8 * max(glyph.size, line[0].size):
            yield from _words(line)
            line = []
        line.append(glyph)
    yield from _words(line)


def _words(line: list[Glyph]) -> Iterator[list[int]]:
    words: list[list[Glyph]] = []
    edge = float("inf")
    for glyph in sorted(line, key=lambda glyph: -round(glyph.left + glyph.right, 1)):
        if edge - glyph.right > WORD_GAP * glyph.size:
            words.append([])
        words[-1].append(glyph)
        edge = min(edge, glyph.left)
    for word in words:
        # Numbers still run from left to right.
        for number in _NUMBER.finditer("".join(glyph.letter for glyph in word)):
            word[slice(*number.span())] = reversed(word[slice(*number.span())])
        yield [glyph.place for glyph in word]
