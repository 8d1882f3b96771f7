"""Makes lines, headings and tables of a page's words. A PDF knows none of these, only places."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

from agents.documents import markdown
from agents.documents.markdown import Mark
from agents.documents.pdf.tables import Phrase, Table, continue_table, find_tables, left_open
from agents.documents.pdf.words import Word

# Distances are in font sizes.
COLUMN_GAP = 0.9
CONTINUED = "[This table seems to go on from the page before, so its headings are repeated.]"
_LIST_LABEL = re.compile(r"[•◦▪‣·*–\ue000-\uf8ff]|\(?(\d{1,2}|[a-z]|[ivx]+)[.)]|\d{1,2}(\.\d)+\.?|[$€£¥]")


@dataclass
class Layout:
    """Show it the pages in order: what counts as large print depends on those before."""

    _letters_by_size: Counter[int] = field(default_factory=Counter)
    _open_table: Table | None = None

    def lines(self, words: list[Word]) -> list[str]:
        for word in words:
            self._letters_by_size[round(word.size)] += len(word.text)
        phrases = _phrases(words)
        found = (self._open_table and continue_table(self._open_table, phrases)) or list(find_tables(phrases))
        self._open_table = left_open(found, phrases)
        # The repeated headings alone make no table, so each has a phrase of this page.
        tables = {min(part.order for part in table.phrases if part.order >= 0): table for table in found}
        in_tables = {phrase.order for table in tables.values() for phrase in table.phrases}
        lines: list[str] = []
        line: list[Phrase] = []
        for phrase in phrases:
            if line and (phrase.order in in_tables or not phrase.is_beside(line[-1])):
                lines.append(self._line(line))
                line = []
            if phrase.order in tables:
                lines += [CONTINUED] * (tables[phrase.order].phrases[0].order < 0)
                lines += markdown.table(tables[phrase.order].rows)
            elif phrase.order not in in_tables:
                line.append(phrase)
        return [*lines, self._line(line)] if line else lines

    def _line(self, line: list[Phrase]) -> str:
        text = " ".join(phrase.text for phrase in line)
        ratio = min(phrase.size for phrase in line) / max(self._letters_by_size.most_common(1)[0][0], 1)
        if ratio < 1.15 or len(text) > 100 or not any(map(str.isalpha, text)):
            return text
        return markdown.heading(text, 1 if ratio >= 1.6 else 2 if ratio >= 1.25 else 3)


def _phrases(words: list[Word]) -> list[Phrase]:
    groups: list[list[Word]] = []
    for word in words:
        if groups and _continues(groups[-1], word):
            groups[-1].append(word)
        else:
            groups.append([word])
    phrases = [_phrase(order, group) for order, group in enumerate(groups)]
    # A phrase that is alone in a ruled cell stands for all of its width, however it is aligned.
    cells = [(group[0].cell, round(phrase.baseline)) for group, phrase in zip(groups, phrases, strict=True)]
    counts = Counter(cells)
    return [
        replace(phrase, left=cell[0] + 2, right=cell[1] - 2) if cell and counts[cell, line] == 1 else phrase
        for phrase, (cell, line) in zip(phrases, cells, strict=True)
    ]


def _continues(group: list[Word], word: Word) -> bool:
    last = group[-1]
    size = max(last.size, word.size)
    if word.turns != last.turns or abs(word.baseline - last.baseline) > 0.6 * size:
        return False
    if word.cell and last.cell and word.cell != last.cell and not word.is_joined:
        return False
    # Measured from both ends, for scripts that run from right to left.
    gap = max(word.left - max(last.right, group[0].right), min(last.left, group[0].left) - word.right)
    is_label = len(group) == 1 and gap < 3 * size and _LIST_LABEL.fullmatch(last.text)
    return gap < COLUMN_GAP * size or bool(is_label)


def _phrase(order: int, words: list[Word]) -> Phrase:
    main = max(words, key=lambda word: word.size)
    text, start = "", 0
    for number, word in enumerate(words):
        rise = (word.baseline - main.baseline) / (main.size or 1) if word.size < 0.9 * main.size else 0
        shift = [Mark.RAISED] if rise > 0.15 else [Mark.LOWERED] if rise < -0.05 else []
        touches = number and abs(word.left - words[number - 1].right) < 0.08 * main.size
        text += "" if not number or word.is_joined or touches else " "
        text += markdown.marked(word.text, word.marks + shift)
        if word.address:
            text = text[:start] + markdown.link(text[start:], word.address)
            start = len(text)
    left, right = min(word.left for word in words), max(word.right for word in words)
    # The usual size, so that one large letter does not make a heading.
    size = sorted(word.size for word in words)[len(words) // 2]
    return Phrase(order, text, left, right, main.baseline, size, main.turns)
