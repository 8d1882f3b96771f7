"""OpenDocument spreadsheets, which keep both a cell's value and the text that it shows."""

import re
from collections.abc import Iterator
from typing import Any

from agents.documents import markdown
from agents.documents.limits import Limits
from agents.documents.office.opendocument import mark_text, plain_text, text_styles
from agents.documents.package import Package, attribute, find, tag
from agents.documents.sheets import grid, numbers

_LAST_ROW, _LAST_COLUMN = 1 << 20, 1 << 14


def extract(data: bytes, limits: Limits) -> Iterator[str]:
    package = Package(data)
    root = package.xml("content.xml")
    mark_text(root, text_styles(package.xml("styles.xml"), root))
    styles = root.iterfind(".//{*}style/{*}table-properties")
    hidden = {attribute(item.getparent(), "name") for item in styles if attribute(item, "display") == "false"}
    tables = find(root, "body", "spreadsheet").iterfind("{*}table")
    return grid.write(_sheet(table, attribute(table, "style-name") in hidden, limits) for table in tables)


def _sheet(table: Any, is_hidden: bool, limits: Limits) -> grid.Sheet:
    sheet = grid.Sheet(attribute(table, "name"), is_hidden, limits.max_chars)
    for columns, column in _repeated(table.iter("{*}table-column"), "columns", _LAST_COLUMN):
        sheet.hidden_columns.update(columns if _is_hidden(column) else ())
    for rows, row in _repeated(table.iter("{*}table-row"), "rows", _LAST_ROW):
        for columns, cell in _repeated(iter(row), "columns", _LAST_COLUMN):
            if (note := find(cell, "annotation")) is not None:
                sheet.comment(rows.start, columns.start, _paragraphs(note))
            if text := _value(cell):
                _put(sheet, rows, columns, cell, text)
                sheet.hidden_rows.update(rows if _is_hidden(row) else ())
    if any(tag(item) in ("frame", "custom-shape") for item in table.iter()):
        sheet.notes.append(grid.UNREAD_DRAWINGS)
    return sheet


def _put(sheet: grid.Sheet, rows: range, columns: range, cell: Any, text: str) -> None:
    height, width = (int(attribute(cell, f"number-{kind}-spanned") or 1) for kind in ("rows", "columns"))
    for row in rows:
        for column in columns:
            sheet.put(row, column, text)
            if height * width > 1:
                sheet.merges.append((range(row, row + height), range(column, column + width)))


def _repeated(elements: Iterator[Any], kind: str, last: int) -> Iterator[tuple[range, Any]]:
    start = 0
    for element in elements:
        end = min(start + int(attribute(element, f"number-{kind}-repeated") or 1), last)
        yield range(start, end), element
        start = end


def _is_hidden(element: Any) -> bool:
    return attribute(element, "visibility") in ("collapse", "filter")


def _paragraphs(holder: Any) -> str:
    return "\n".join(map(plain_text, holder.iterchildren("{*}p", "{*}h")))


def _value(cell: Any) -> str:
    shown, saved = _paragraphs(cell), attribute(cell, "value")
    match attribute(cell, "value-type"):
        case "date":
            text = numbers.iso_moment(attribute(cell, "date-value"))
        case "boolean":
            text = attribute(cell, "boolean-value").upper()
        case "percentage" if saved:
            text = f"{numbers.plain(float(saved) * 100)}%"
        case "float" | "currency" if saved:
            text = _number(float(saved), re.sub("[\ufdd0-\ufdef]", "", shown).strip())
        case _:
            return shown or attribute(cell, "string-value") or attribute(cell, "time-value")
    return markdown.marked(text, [mark for mark in markdown.Mark if shown.startswith(mark.value[0])])


def _number(value: float, shown: str) -> str:
    """The text may be rounded, scaled or in a local spelling, so it goes beside the value if it says more."""
    text = numbers.plain(value)
    if re.fullmatch(r"0\d+", shown):
        return shown
    return text if re.fullmatch(r"[-−+(]?[\d\s.,'’]*\)?|#+", shown) else f"{text} (shown as {shown})"
