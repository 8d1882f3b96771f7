"""Writes a sheet as a Markdown table in which every value keeps its place."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from agents.documents import markdown
from agents.documents.errors import UnreadableFile, too_long

MAX_BLANK_ROWS = 5
UNREAD_DRAWINGS = "[This sheet also has charts, pictures or text boxes, which were not read.]"


@dataclass
class Sheet:
    """Rows and columns count from 0."""

    name: str
    hidden: bool
    max_chars: int
    rows: dict[int, dict[int, str]] = field(default_factory=dict)
    merges: list[tuple[range, range]] = field(default_factory=list)  # rows, columns
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    _length: int = 0

    def put(self, row: int, column: int, text: str) -> None:
        if text:
            self._length += len(text) + 3
            if self._length > self.max_chars:
                raise too_long(self.max_chars)
            self.rows.setdefault(row, {})[column] = text

    def link(self, row: int, column: int, address: str) -> None:
        self.put(row, column, markdown.link(self.rows.get(row, {}).get(column, ""), address).strip())

    def comment(self, row: int, column: int, text: str) -> None:
        self.notes.append(f"[Comment on {_letters(column)}{row + 1}: {text}]")


def write(sheets: Iterable[Sheet]) -> Iterator[str]:
    found_values = False
    for sheet in sheets:
        yield markdown.heading(f"Sheet: {sheet.name}{' (hidden)' if sheet.hidden else ''}", 2)
        if sheet.rows:
            found_values = True
            yield from _table(sheet)
        yield from ["", *sheet.notes]
    if not found_values:
        raise UnreadableFile("empty_file", "has no values in any sheet.")


def _table(sheet: Sheet) -> Iterator[str]:
    numbers = sorted(sheet.rows)
    left = min(map(min, sheet.rows.values()))
    width = max(map(max, sheet.rows.values())) + 1
    _spread_merged_cells(sheet, numbers, left, width)
    # Lone values above a wider table are its titles, and would otherwise be taken for its header.
    header = next((number for number in numbers[:10] if sheet.rows[number].keys() != {left}), numbers[0])
    written = -1
    for number in numbers:
        cells = _cells(sheet, number)
        if number < header:
            yield cells[left]
            continue
        # Keeping rows in their places lets a reader follow comments and formulas.
        gap = number - written - 1
        if number == header and gap:
            yield f"[The table starts at row {number + 1}]\n"
        elif gap > MAX_BLANK_ROWS:
            yield f"\n[Continues at row {number + 1}]\n"
        else:
            yield from [markdown.row([], width)] * gap
        yield markdown.row(cells, width, is_header=number == header or gap > MAX_BLANK_ROWS)
        written = number


def _cells(sheet: Sheet, number: int) -> list[str]:
    cells = [""] * (max(sheet.rows[number]) + 1)
    for column, text in sheet.rows[number].items():
        is_hidden = number in sheet.hidden_rows or column in sheet.hidden_columns
        cells[column] = markdown.marked(text, [markdown.Mark.HIDDEN]) if is_hidden else text
    return cells


def _spread_merged_cells(sheet: Sheet, numbers: list[int], left: int, width: int) -> None:
    for rows, columns in sheet.merges:
        first = sheet.rows.get(rows.start, {})
        is_title = columns.start == left and columns.stop >= width > left + 1
        if (text := markdown.merged(first.get(columns.start, ""))) and not is_title:
            for row in numbers[bisect_left(numbers, rows.start) : bisect_right(numbers, rows.stop - 1)]:
                for column in range(columns.start, min(columns.stop, width)):
                    if column not in sheet.rows[row]:
                        sheet.put(row, column, text)


def _letters(column: int) -> str:
    return (_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)
