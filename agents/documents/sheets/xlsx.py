"""Reads a workbook's XML itself, since openpyxl's streaming mode drops merges, links and what is hidden."""

import re
from collections.abc import Iterator
from typing import Any

from openpyxl.formula.translate import Translator
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
from openpyxl.utils.escape import unescape

from agents.documents import markdown
from agents.documents.errors import damaged, too_long
from agents.documents.limits import Limits
from agents.documents.markdown import Mark
from agents.documents.package import Package, find, is_on, link_id, setting, tag
from agents.documents.sheets import grid, numbers

_TRUE = ("1", "true")
_LAST_COLUMN = 16_384
# The built-in formats with a currency show the reader's own, so the file does not say which.
_BUILT_IN = {key: pattern.replace('"$"', "").replace("$", "") for key, pattern in BUILTIN_FORMATS.items()}
_BUILT_IN |= dict.fromkeys([*range(27, 37), *range(50, 59)], "yyyy-mm-dd")  # East Asian dates


def extract(data: bytes, limits: Limits) -> Iterator[str]:
    return grid.write(_Workbook(Package(data), limits.max_chars).sheets())


class _Workbook:
    def __init__(self, package: Package, max_chars: int) -> None:
        self.package, self.max_chars = package, max_chars
        main = package.main()
        self.root, self.links = package.xml(main), package.links(main)
        # Counting is much quicker than parsing, and a value takes at least four characters of a table.
        parts = map(package.read, package.related(main, "worksheet"))
        if (
            4 * sum(part.count(b"</v>") + part.count(b"</is>") - part.count(b"<v></v>") for part in parts)
            > max_chars
        ):
            raise too_long(max_chars)
        options = find(self.root, "workbookPr")
        self.from_1904 = options is not None and options.get("date1904") in _TRUE
        self.styles = _styles(package.related_xml(main, "styles"))
        tables = [part for part in package.related(main, "sharedStrings") if package.read(part)]
        self.strings = [_rich_text(item) for part in tables for item in package.stream(part, "si")]
        self.shared_formulas: dict[str, Translator] = {}

    def sheets(self) -> Iterator[grid.Sheet]:
        for entry in self.root.iterfind("{*}sheets/{*}sheet"):
            sheet = grid.Sheet(
                entry.get("name", ""), entry.get("state", "visible") != "visible", self.max_chars
            )
            link = self.links.get(link_id(entry))
            if link and link.kind == "worksheet":
                self._fill(sheet, link.target)
            elif link and link.kind == "chartsheet":
                sheet.notes.append("[Chart, not read]")
            yield sheet

    def _fill(self, sheet: grid.Sheet, part: str) -> None:
        if not self.package.read(part):
            raise damaged()
        links, row = self.package.links(part), -1
        for element in self.package.stream(part, "row", "col", "mergeCell", "hyperlink"):
            is_hidden = element.get("hidden") in _TRUE or "0" in (element.get("ht"), element.get("width"))
            match tag(element):
                case "row":
                    row = int(float(element.get("r", row + 2))) - 1
                    self._fill_row(sheet, row, element)
                    sheet.hidden_rows.update([row] * is_hidden)
                case "col" if is_hidden:
                    last = min(int(element.get("max")), _LAST_COLUMN)
                    sheet.hidden_columns.update(range(int(element.get("min")) - 1, last))
                case "mergeCell":
                    sheet.merges.append(_area(element))
                case "hyperlink" if link := links.get(link_id(element)):
                    rows, columns = _area(element)
                    sheet.link(
                        rows[0], columns[0], "#".join(filter(None, [link.target, element.get("location")]))
                    )
        for kind, target in links.values():
            if kind == "comments" and (comments := self.package.xml(target)) is not None:
                for comment in comments.iterfind("{*}commentList/{*}comment"):
                    rows, columns = _area(comment)
                    sheet.comment(rows[0], columns[0], _rich_text(find(comment, "text")))
            elif kind == "drawing":
                sheet.notes.append(grid.UNREAD_DRAWINGS)

    def _fill_row(self, sheet: grid.Sheet, row: int, cells: Any) -> None:
        column = -1
        for cell in cells.iterchildren("{*}c"):
            column = coordinate_to_tuple(cell.get("r"))[1] - 1 if cell.get("r") else column + 1
            if len(cell):
                pattern, marks = self.styles.get(cell.get("s", "0"), ("", []))
                sheet.put(row, column, markdown.marked(self._value(cell, pattern), marks))

    def _value(self, cell: Any, pattern: str) -> str:
        parts = {tag(part): part for part in cell}
        kind, saved = cell.get("t", "n"), (parts["v"].text or "") if "v" in parts else ""
        formula = self._formula(cell, parts["f"], is_needed=not saved) if "f" in parts else ""
        if "is" in parts:
            return _rich_text(parts["is"])
        if not saved.strip():
            return f"{formula} [no saved result]" if formula and kind != "str" else ""
        match kind:
            case "s":
                text = self.strings[int(saved)]
            case "b":
                text = "TRUE" if saved in _TRUE else "FALSE"
            case "d":
                text = numbers.iso_moment(saved)
            case "n" if re.fullmatch(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?\s*", saved):
                number = int(saved) if saved.lstrip("-").isdigit() else float(saved)
                text = numbers.shown(number, pattern, from_1904=self.from_1904)
            case _:
                text = unescape(saved)
        link = re.match(r'=HYPERLINK\("([^"#][^"]*)"\s*[,)]', formula)
        return markdown.link(text, link[1]) if link else text

    def _formula(self, cell: Any, formula: Any, *, is_needed: bool) -> str:
        """Cells that share a formula have it written only in the first of them."""
        text, group = f"={formula.text or ''}", formula.get("si")
        if group and formula.text and cell.get("r"):
            self.shared_formulas[group] = Translator(text, cell.get("r"))
        elif is_needed and group in self.shared_formulas:
            return self.shared_formulas[group].translate_formula(cell.get("r"))
        return text


def _styles(root: Any) -> dict[str, tuple[str, list[Mark]]]:
    """The number format and the marks of each cell style."""
    if root is None:
        return {}
    own = {
        int(item.get("numFmtId")): item.get("formatCode", "")
        for item in root.iterfind("{*}numFmts/{*}numFmt")
    }
    patterns = _BUILT_IN | own
    fonts = {str(number): _marks(font) for number, font in enumerate(root.iterfind("{*}fonts/{*}font"))}
    return {
        str(number): (patterns.get(int(style.get("numFmtId", 0)), ""), fonts.get(style.get("fontId"), []))
        for number, style in enumerate(root.iterfind("{*}cellXfs/{*}xf"))
    }


def _marks(font: Any) -> list[Mark]:
    position = {"superscript": [Mark.RAISED], "subscript": [Mark.LOWERED]}.get(setting(font, "vertAlign"), [])
    return [Mark.STRUCK, *position] if is_on(find(font, "strike")) else position


def _rich_text(holder: Any) -> str:
    pieces = []
    for part in () if holder is None else holder:
        if tag(part) == "t":
            pieces.append(part.text or "")
        elif tag(part) == "r":
            pieces.append(markdown.marked(part.findtext("{*}t") or "", _marks(find(part, "rPr"))))
    return unescape("".join(pieces))


def _area(element: Any) -> tuple[range, range]:
    left, top, right, bottom = range_boundaries(element.get("ref"))
    return range((top or 1) - 1, bottom or 1 << 20), range((left or 1) - 1, right or _LAST_COLUMN)
