"""Cuts Markdown into passages: at headings and pages, and between sentences, lines or a table's rows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

# Bytes, because they follow tokens in every script. This is about 350 tokens.
PASSAGE_BYTES = 1500
MAX_HEADER_BYTES, MAX_HEADING_CHARS = 3000, 200

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(={3,}|-{3,})\s*")
_PAGE = re.compile(r"\[(?:Page|Slide) ([0-9]{1,6})( \(hidden\))?\]")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})(.*)")
_RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:-]+")  # below a table's header
_SENTENCE_END = re.compile(r"(?<=[.!?؟।][ \t])|(?<=[.!?][\"”’)][ \t])|(?<=[。！？\n])")


class Piece(NamedTuple):
    headings: str
    page: int | None
    text: str

    def with_context(self, title: str) -> str:
        """What is indexed and embedded."""
        return "\n".join(dict.fromkeys(filter(None, [title, self.headings, self.text])))


@dataclass
class _Block:
    """Lines that belong together. Each part of it that stands in a passage gets its `head` and `foot`."""

    head: str = ""
    foot: str = ""
    lines: list[str] = field(default_factory=list)

    def parts(self) -> Iterator[str]:
        text = "\n".join(self.lines).strip("\n")
        head = self.head
        if _size(head) > MAX_HEADER_BYTES:  # too long to repeat, so it stands once
            head, text = "", head + text
        room = max(PASSAGE_BYTES - _size(head + self.foot), PASSAGE_BYTES // 2)
        units = text.splitlines(keepends=True) if self.head else _SENTENCE_END.split(text)
        for part in _packed((short for unit in units for short in _at_most(unit, room)), room, _size(text)):
            if part.strip():
                yield head + part.strip("\n").rstrip() + self.foot
        if head and not text.strip():
            yield head.rstrip() + self.foot


def split(text: str) -> Iterator[Piece]:
    for headings, page, blocks in _sections(text.splitlines()):
        parts = [f"{part}\n\n" for block in blocks for part in block.parts()]
        for passage in _packed(parts, PASSAGE_BYTES, sum(map(_size, parts))):
            yield Piece(headings, page, passage.strip())


def _sections(lines: list[str]) -> Iterator[tuple[str, int | None, list[_Block]]]:
    above: dict[int, str] = {}
    page, blocks = None, list[_Block]()
    bare = 0  # the level of a heading that has no text below it yet

    def section(next_level: int = 7) -> tuple[str, int | None, list[_Block]]:
        body = [_Block(lines=[above[bare]])] if bare >= next_level else blocks
        return " › ".join(above.values()), page, body

    for item in _items(lines):
        if isinstance(item, _Block):
            blocks.append(item)
            bare = 0
        elif isinstance(item, int):
            yield section()
            page, blocks = item, []
        else:
            level, title = item
            yield section(level)
            above = {depth: name for depth, name in above.items() if depth < level} | {level: title}
            blocks, bare = [], level
    yield section(1)


def _items(lines: list[str]) -> Iterator[_Block | int | tuple[int, str]]:
    """Blocks, the numbers of pages, and headings with their levels."""
    at = 0
    while at < len(lines):
        line, following = lines[at], lines[at + 1] if at + 1 < len(lines) else ""
        end = at + 1
        if page := _PAGE.fullmatch(line):
            yield int(page[1])
            yield from [_Block(lines=[line])] * bool(page[2])
        elif (heading := _HEADING.fullmatch(line)) and len(line) <= MAX_HEADING_CHARS:
            yield len(heading[1]), heading[2].strip()
        elif fence := _FENCE.fullmatch(line):
            end = next((i for i in range(end, len(lines)) if lines[i].strip() == fence[1]), len(lines))
            body = at + 1 + (fence[2] == "csv")  # its first line names the columns
            yield _Block("\n".join(lines[at:body]) + "\n", f"\n{fence[1]}", lines[body:end])
            end += 1
        elif "|" in line and _RULE.fullmatch(following):
            end = next((i for i in range(at + 2, len(lines)) if "|" not in lines[i]), len(lines))
            yield _Block(f"{line}\n{following}\n", "", lines[at + 2 : end])
        elif line.strip() and _UNDERLINE.fullmatch(following) and len(line) <= MAX_HEADING_CHARS:
            yield 1 if "=" in following else 2, line.strip()
            end += 1
        elif line.strip():
            end = next((i for i in range(end, len(lines)) if _ends_paragraph(lines, i)), len(lines))
            yield _Block(lines=lines[at:end])
        at = end


def _ends_paragraph(lines: list[str], at: int) -> bool:
    line = lines[at]
    starts_table = "|" in line and at + 1 < len(lines) and _RULE.fullmatch(lines[at + 1])
    return bool(not line.strip() or starts_table or any(m.fullmatch(line) for m in (_PAGE, _HEADING, _FENCE)))


def _packed(units: Iterable[str], room: int, total: int) -> Iterator[str]:
    """Joins units into texts of about equal size, so that no last one is a scrap."""
    aim = total / -(-total // room) if total else room
    taken, size = list[str](), 0
    for unit in units:
        if taken and (size >= aim or size + _size(unit.rstrip()) > room):
            yield "".join(taken)
            taken, size = [], 0
        taken.append(unit)
        size += _size(unit)
    if taken:
        yield "".join(taken)


def _at_most(unit: str, room: int) -> Iterable[str]:
    """A sentence that is too long is cut between words, and a word between characters."""
    return [unit] if _size(unit) <= room else re.findall(r"\S{1,100}\s{0,50}|\s{1,50}", unit)


def _size(text: str) -> int:
    return len(text.encode())
