"""Writes each sheet of a workbook as CSV, with values close to how the sheet shows them."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from typing import Any

from openpyxl import load_workbook
from openpyxl.comments.comment_sheet import CommentSheet
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils.escape import unescape
from openpyxl.xml.functions import fromstring

from agents.documents.errors import UnreadableFile

# One formatted cell in the last column makes a row 16,384 cells wide, in a few bytes.
MAX_CELLS = 20_000_000
MAX_BLANK_ROWS = 5


def extract(data: bytes, max_unpacked_bytes: int) -> Iterator[str]:
    # The library gives either a formula or its saved result, so the file is read twice, side by side.
    results, formulas = (
        load_workbook(io.BytesIO(data), read_only=True, data_only=saved, keep_links=False)
        for saved in (True, False)
    )
    archive = zipfile.ZipFile(io.BytesIO(data))
    cells = 0
    found_values = False
    for sheet, twin in zip(results.worksheets, formulas.worksheets, strict=True):
        yield f"[Sheet: {sheet.title}{'' if sheet.sheet_state == 'visible' else ' (hidden)'}]"
        written = 0
        for number, (row, formula_row) in enumerate(zip(_rows(sheet), _rows(twin), strict=True), 1):
            if (cells := cells + max(len(row), 1)) > MAX_CELLS:
                raise UnreadableFile(
                    "file_too_large", f"spans more than {MAX_CELLS:,} cells. Send a part of it."
                )
            if line := _line(row, formula_row):
                # Keeping rows in their places lets a reader follow a formula's references.
                gap = number - written - 1
                yield from [""] * gap if gap <= MAX_BLANK_ROWS else [f"[Continues at row {number}]"]
                yield line
                written, found_values = number, True
        yield from _notes(sheet, archive)
    for chart in results.chartsheets:
        yield f"[Sheet: {chart.title}]\n[Chart, not read]"
    if not found_values:
        raise UnreadableFile("empty_file", "has no values in any sheet.")


def _rows(sheet: Any) -> Iterator[Any]:
    # Many programs write a wrong size, and trusting it would cut the sheet short.
    sheet.reset_dimensions()
    return sheet.iter_rows()


def _line(row: Any, formula_row: Any) -> str:
    values = [
        "" if twin.value is None else _cell(cell, twin) for cell, twin in zip(row, formula_row, strict=True)
    ]
    while values and not values[-1]:
        values.pop()
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(values)
    return line.getvalue().removesuffix("\n")


def _cell(cell: Any, twin: Any) -> str:
    match value := cell.value:
        case None if twin.data_type == "f" and cell.data_type != "str":
            return f"{getattr(twin.value, 'text', twin.value)} [no saved result]"
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, cell.number_format or "")
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
        case datetime.timedelta():
            minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return re.sub("\r\n?", "\n", unescape(str(value)))


def _number(value: float, pattern: str) -> str:
    """Never rounded to the cell's decimals, but with what changes its meaning: %, currency, leading zeros."""
    if "%" in re.sub(r'"[^"]*"|[\\_*].', "", pattern):
        return f"{value * 100:.15g}%"
    # Excel keeps 15 digits; the rest of a float is noise such as 0.30000000000000004.
    text = str(value) if isinstance(value, int) else f"{value:.15g}"
    if re.fullmatch("0+", pattern):
        return text.zfill(len(pattern))
    # `[$€-407]` is a currency with a locale, and `[$-407]` a locale alone.
    currency = re.search(r'\[\$([^\]-]+)|(?<![\[_])([$€£¥₹₩₽])|"\s*([A-Z]{3}|%)\s*"', pattern)
    return f"{text} {currency[currency.lastindex or 0]}" if currency else text


def _notes(sheet: Any, archive: zipfile.ZipFile) -> Iterator[str]:
    """What lies on top of the cells, which the library's streaming mode leaves out."""
    links = get_rels_path(sheet._worksheet_path)
    for link in get_dependents(archive, links) if links in archive.namelist() else ():
        if link.Type.endswith("/comments"):
            tree: Any = fromstring(archive.read(link.target))
            comments: Any = CommentSheet.from_tree(tree)
            yield from (f"[Comment on {place}: {comment.text}]" for place, comment in comments.comments)
        elif link.Type.endswith("/drawing"):
            yield "[This sheet also has charts, pictures or text boxes, which were not read.]"
