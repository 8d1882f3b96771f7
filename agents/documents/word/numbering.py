"""Word's automatic numbers. They are not in the text, yet a contract refers to its clauses by them."""

import re
from typing import Any

from agents.documents.package import attribute, find, index, setting
from agents.documents.word import symbols
from agents.documents.word.styles import Styles

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


class Numbering:
    """Counts the paragraphs that it is shown, so show it each one once and in order."""

    def __init__(self, definitions: Any, styles: Styles) -> None:
        self._styles = styles
        self._lists = index(definitions, "num", "numId")
        self._schemes = index(definitions, "abstractNum", "abstractNumId")
        self._counts: dict[str, dict[int, int]] = {}
        self._restarted: set[tuple[str, int]] = set()

    def label(self, paragraph: Any) -> str:
        list_id, depth = self._place(paragraph)
        # A clause that was deleted or moved away as a tracked change gives up its number.
        is_gone = any(find(paragraph, "pPr", "rPr", change) is not None for change in ("del", "moveFrom"))
        if list_id not in self._lists or is_gone:
            return ""
        level = self._level(list_id, depth)
        if setting(level, "numFmt") == "bullet":
            font = attribute(find(level, "rPr", "rFonts"), "ascii")
            bullet = symbols.in_font(setting(level, "lvlText"), font)
            return "  " * depth + (f"- {bullet} " if bullet in symbols.TICKS else "- ")
        counts = self._advance(list_id, depth)
        decimal_only = level is not None and level.find("{*}isLgl") is not None

        def number(placeholder: re.Match[str]) -> str:
            shown = int(placeholder[1]) - 1
            style = "" if decimal_only else setting(self._level(list_id, shown), "numFmt")
            return spell(counts.get(shown, self._start(list_id, shown)), style)

        label = re.sub(r"%([1-9])", number, setting(level, "lvlText")[:200])
        return f"{label} " if label else ""

    def _place(self, paragraph: Any) -> tuple[str, int]:
        list_id = depth = ""
        for source in self._styles.of_paragraph(paragraph):
            list_id = list_id or setting(source, "pPr", "numPr", "numId")
            depth = depth or setting(source, "pPr", "numPr", "ilvl")
        return list_id, min(int(depth or 0), 8)

    def _advance(self, list_id: str, depth: int) -> dict[int, int]:
        # Lists with one scheme count on from each other, unless one asks to start again.
        counts = self._counts.setdefault(self._scheme_id(list_id), {})
        if (
            setting(self._override(list_id, depth), "startOverride")
            and (list_id, depth) not in self._restarted
        ):
            self._restarted.add((list_id, depth))
            counts.pop(depth, None)
        counts[depth] = counts[depth] + 1 if depth in counts else self._start(list_id, depth)
        for deeper in range(depth + 1, 9):
            counts.pop(deeper, None)
        return counts

    def _scheme_id(self, list_id: str) -> str:
        own = setting(self._lists[list_id], "abstractNumId")
        # A scheme may only point to a list style, which names the list that has the levels.
        style = self._styles.by_id.get(setting(self._schemes.get(own), "numStyleLink"))
        return setting(self._lists.get(setting(style, "pPr", "numPr", "numId")), "abstractNumId") or own

    def _override(self, list_id: str, depth: int) -> Any:
        return index(self._lists[list_id], "lvlOverride", "ilvl").get(str(depth))

    def _level(self, list_id: str, depth: int) -> Any:
        levels = index(self._schemes.get(self._scheme_id(list_id)), "lvl", "ilvl")
        return (levels | index(self._override(list_id, depth), "lvl", "ilvl")).get(str(depth))

    def _start(self, list_id: str, depth: int) -> int:
        restart = setting(self._override(list_id, depth), "startOverride")
        return int(restart or setting(self._level(list_id, depth), "start") or 0)


def spell(number: int, style: str) -> str:
    if style == "none":
        return ""
    if not (style.endswith(("Letter", "Roman")) and 0 < number < 4000):
        return str(number).zfill(2 if style == "decimalZero" else 1)
    if style.endswith("Letter"):
        text = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    else:
        text = ""
        for letters, value in _ROMAN.items():
            times, number = divmod(number, value)
            text += letters * times
    return text.upper() if style.startswith("upper") else text
