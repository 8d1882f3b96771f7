"""Workbooks of Excel 2003 and earlier."""

import io
from collections.abc import Iterator
from typing import Any

import xlrd

from agents.documents import markdown
from agents.documents.errors import locked
from agents.documents.limits import Limits
from agents.documents.markdown import Mark
from agents.documents.sheets import grid, numbers


def extract(data: bytes, limits: Limits) -> Iterator[str]:
    try:
        book = xlrd.open_workbook(
            file_contents=data,
            logfile=io.StringIO(),
            formatting_info=True,
            on_demand=True,
            ragged_rows=True,
            # Many exports break a rule of the container that Excel does not check.
            ignore_workbook_corruption=True,
        )
    except xlrd.XLRDError as error:
        raise locked() if "encrypted" in str(error) else error from None
    return grid.write(_sheet(book, source, limits) for source in book)


def _sheet(book: Any, source: Any, limits: Limits) -> grid.Sheet:
    sheet = grid.Sheet(source.name, bool(source.visibility), limits.max_chars)
    for row, cells in enumerate(source.get_rows()):
        for column, cell in enumerate(cells):
            if cell.value != "":
                runs = source.rich_text_runlist_map.get((row, column), [])
                sheet.put(row, column, _value(book, cell, runs))
    sheet.merges = [(range(*area[:2]), range(*area[2:])) for area in source.merged_cells]
    sheet.hidden_rows = {row for row, facts in source.rowinfo_map.items() if facts.hidden}
    sheet.hidden_columns = {column for column, facts in source.colinfo_map.items() if facts.hidden}
    for link in source.hyperlink_list:
        if link.type == "url":
            sheet.link(link.frowx, link.fcolx, "#".join(filter(None, [link.url_or_path, link.textmark])))
    for (row, column), note in source.cell_note_map.items():
        sheet.comment(row, column, note.text)
    return sheet


def _value(book: Any, cell: Any, runs: list[tuple[int, int]]) -> str:
    style = book.xf_list[cell.xf_index]
    match cell.ctype:
        case xlrd.XL_CELL_BOOLEAN:
            text = "TRUE" if cell.value else "FALSE"
        case xlrd.XL_CELL_ERROR:
            text = xlrd.error_text_from_code.get(cell.value, "#ERROR")
        case xlrd.XL_CELL_TEXT:
            text = cell.value
        case _:
            pattern = getattr(book.format_map.get(style.format_key), "format_str", None) or ""
            if cell.ctype == xlrd.XL_CELL_DATE and not pattern:
                pattern = "yyyy-mm-dd"
            text = numbers.shown(cell.value, pattern, from_1904=bool(book.datemode))
    # Each run is where a font starts.
    runs = [(0, style.font_index), *runs]
    ends = [start for start, _ in runs[1:]] + [len(text)]
    pieces = zip(runs, ends, strict=True)
    return "".join(markdown.marked(text[start:end], _marks(book, font)) for (start, font), end in pieces)


def _marks(book: Any, number: int) -> list[Mark]:
    if number >= len(book.font_list):
        return []
    font = book.font_list[number]
    return [Mark.STRUCK] * font.struck_out + {1: [Mark.RAISED], 2: [Mark.LOWERED]}.get(font.escapement, [])
