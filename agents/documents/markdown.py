"""The notation that all readers write, so that a thing looks the same whichever format it came in."""

import re
from collections.abc import Collection, Iterator, Sequence
from enum import Enum

PADDED_COLUMNS = 30
TICKED, UNTICKED = "☒", "☐"


class Mark(Enum):
    """Formatting that changes what text means, from the outermost to the innermost.

    Until `finish`, each is a pair of the code points that Unicode keeps for a program's own use. They
    pass through other libraries as text, and let a word that was saved in pieces be marked once.
    """

    HIDDEN = "\ufdd0\ufdd1"
    HIGHLIGHTED = "\ufdd2\ufdd3"
    STRUCK = "\ufdd4\ufdd5"
    RAISED = "\ufdd6\ufdd7"
    LOWERED = "\ufdd8\ufdd9"


_SPELLINGS = {
    Mark.HIDDEN: ("[Hidden: ", "]"),
    Mark.HIGHLIGHTED: ("[Highlighted: ", "]"),
    Mark.STRUCK: ("~~", "~~"),
    Mark.RAISED: ("^(", ")"),
    Mark.LOWERED: ("_(", ")"),
}
_SMALL = {
    Mark.RAISED: str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻"),
    Mark.LOWERED: str.maketrans("0123456789+-−", "₀₁₂₃₄₅₆₇₈₉₊₋₋"),
}


def marked(text: str, marks: Collection[Mark]) -> str:
    if not marks or not (core := text.strip()):
        return text
    start = text.index(core)
    before, after = text[:start], text[start + len(core) :]
    for mark in reversed(Mark):
        if mark in marks:
            core = mark.value[0] + core + mark.value[1]
    return before + core + after


def finish(text: str) -> str:
    """Spell the marks out, and leave at most one blank line in a row."""
    for mark in Mark:
        text = re.sub(f"{mark.value[1]}( *){mark.value[0]}", r"\1", text)
    # In 1st, 2e and Acme®, being raised means nothing.
    opening, closing = Mark.RAISED.value
    text = re.sub(rf"{opening}((?<=\d.)(?:st|nd|rd|th|er|re|ème)|[®™©°ºª*†‡]+){closing}", r"\1", text)
    for mark, table in _SMALL.items():
        parts = re.split(f"{mark.value[0]}([-+−0-9]+){mark.value[1]}", text)
        parts[1::2] = [digits.translate(table) for digits in parts[1::2]]
        text = "".join(parts)
    for mark, (start, end) in _SPELLINGS.items():
        text = text.replace(mark.value[0], start).replace(mark.value[1], end)
    return re.sub(r"\n{3,}", "\n\n", text).strip("\n")


def heading(text: str, level: int) -> str:
    return f"\n{'#' * min(max(level, 1), 6)} {' '.join(text.split())}\n" if text.strip() else ""


def link(text: str, address: str) -> str:
    shown = address.removeprefix("mailto:").rstrip("/")
    if not address or (text.strip() and shown in text):
        return text
    return f"{text.rstrip()} ({address}){text[len(text.rstrip()) :]}"


def merged(text: str) -> str:
    """For the further places that a merged cell covers. The note keeps an amount from counting twice."""
    text = re.sub(r"\s+", " ", text).strip()
    if len(text) > 60:
        text = finish(text)[:60] + "…"
    return f"{text} [merged]" if text else ""


def table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Its lines, with the first row as the header."""
    width = max(map(len, rows), default=0)
    if not any(text.strip() for cells in rows for text in cells):
        return
    yield ""
    for number, cells in enumerate(rows):
        yield row(cells, width, is_header=number == 0)
    yield ""


def row(cells: Sequence[str], width: int, *, is_header: bool = False) -> str:
    # Markdown lets a row end early, so one stray cell far to the right need not widen every row.
    padding = [""] * ((width if is_header else min(width, PADDED_COLUMNS)) - len(cells))
    line = "| " + " | ".join([*map(_cell, cells), *padding]) + " |"
    return f"{line}\n|{' --- |' * width}" if is_header else line


def _cell(text: str) -> str:
    # Not a slash for a line break, which would make a fraction of two numbers.
    return "<br>".join(filter(None, map(str.strip, text.replace("|", "\\|").splitlines())))
