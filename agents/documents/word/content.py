"""The text of any element of a Word document."""

import re
from typing import Any

from agents.documents import markdown
from agents.documents.package import Link, attribute, find, is_on, link_id, setting, tag
from agents.documents.word import equations, fields, symbols
from agents.documents.word.numbering import Numbering
from agents.documents.word.styles import Styles, marks

NOTES = {"footnote": "Footnote", "endnote": "Endnote", "comment": "Comment"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Formatting; the second copy of a shape, for old programs; moved text at the place it left.
_SKIPPED = {"pPr", "rPr", "sectPr", "sdtPr", "tblPr", "trPr", "tcPr", "Fallback", "moveFrom"}
_UNREAD = {
    "pic": "Picture",
    "imagedata": "Picture",
    "chart": "Chart",
    "relIds": "Diagram",
    "object": "Embedded object",
    "altChunk": "Embedded document",
}
_MAX_COLUMNS = 63  # Word's own limit


class Content:
    """Counts clauses and follows fields as it goes, so show it each element once and in order."""

    def __init__(self, styles: Any, lists: Any, page_starts: dict[Any, int]) -> None:
        self.links: dict[str, Link] = {}  # of the part that is being read
        self.found_text = self.found_unread = False
        self._styles = Styles(styles)
        self._numbering = Numbering(lists, self._styles)
        self._page_starts = page_starts
        self._instructions: list[str] = []  # of the fields that are open
        self._paragraph_style = self._font = ""
        self._table_depth = 0

    def text(self, element: Any) -> str:
        name = tag(element)
        if name in _SKIPPED:
            return ""
        if name in _CHARACTERS:
            return _CHARACTERS[name]
        if name in _UNREAD:
            self.found_unread = True
            return f"[{_UNREAD[name]}, not read]"
        if name in equations.STRUCTURES and "/math}" in element.tag:  # shapes have an <f> too
            return equations.spell(element, self.text)
        match name:
            case "t" | "delText":
                self.found_text |= bool((element.text or "").strip())
                return symbols.in_font(element.text or "", self._font)
            case "r":
                return self._run(element)
            case "p":
                return self._paragraph(element)
            case "tbl":
                return self._table(element)
            case "sym":
                sign = symbols.in_font(
                    chr(int(attribute(element, "char") or "F000", 16)), attribute(element, "font")
                )
                return sign if sign.isprintable() else "[Symbol]"
            case "fldChar" | "instrText":
                return self._field(element)
            case "footnoteReference" | "endnoteReference" | "commentReference":
                return f"[{NOTES[name.removesuffix('Reference')]} {attribute(element, 'id')}]"
            case "lastRenderedPageBreak" if element in self._page_starts:
                return f"[Page {self._page_starts[element]}] "
        return self._framed(name, element, inner) if (inner := self._inner(element)) else ""

    def _inner(self, element: Any) -> str:
        return "".join([self.text(child) for child in element])

    def _framed(self, name: str, element: Any, inner: str) -> str:
        match name:
            case "del":
                return f"[Deleted: {inner}]"
            case "txbxContent":
                return f"[Text box: {inner.strip()}]"
            case "rt":  # how a word is pronounced, which is printed above it
                return f"({inner})"
            case "sdt" if is_on(find(element, "sdtPr", "showingPlcHdr")):
                return f"[Not filled in: {inner.strip()}]" + "\n" * inner.endswith("\n")
            case "fldSimple":
                return inner + fields.after_result(attribute(element, "instr"))
            case "hyperlink" if link := self.links.get(link_id(element)):
                anchor = attribute(element, "anchor")
                return markdown.link(inner, f"{link.target}#{anchor}" if anchor else link.target)
        return inner

    def _run(self, run: Any) -> str:
        properties = self._styles.of_run(run, self._paragraph_style)
        self._font = attribute(properties.get("rFonts"), "ascii")
        inner = self._inner(run)
        # The number of a note is raised, but is no power.
        is_note = re.fullmatch(r"\[\w+ -?\d+\]", inner)
        return inner if is_note else markdown.marked(inner, marks(run, properties))

    def _paragraph(self, paragraph: Any) -> str:
        if not len(paragraph):
            return ""
        outer, self._paragraph_style = self._paragraph_style, setting(paragraph, "pPr", "pStyle")
        label, inner = self._numbering.label(paragraph), self._inner(paragraph)
        self._paragraph_style = outer
        page = ""
        if not self._table_depth and (start := re.match(r"\s*(\[Page \d+\]) ", inner)):
            page, inner = f"{start[1]}\n", inner[start.end() :]
        if not (text := (label + inner).rstrip()):
            return page
        level = 0 if self._table_depth else self._styles.heading_level(paragraph)
        return f"{page}{markdown.heading(text, level) if level else text}\n"

    def _field(self, element: Any) -> str:
        step = attribute(element, "fldCharType")
        if step == "begin":
            self._instructions.append("")
            value = fields.form_value(element)
            self.found_text |= bool(value)
            return value
        if self._instructions and step == "end":
            return fields.after_result(self._instructions.pop())
        if self._instructions:
            self._instructions[-1] += element.text or ""
        return ""

    def _table(self, table: Any) -> str:
        self._table_depth += 1
        rows: list[list[str]] = []
        above: dict[int, str] = {}
        for row in _members(table, "tr"):
            texts = [""] * min(int(setting(row, "trPr", "gridBefore") or 0), _MAX_COLUMNS)
            cells = _members(row, "tc")
            for cell in cells:
                text = self._inner(cell).strip()
                joint = find(cell, "tcPr", "vMerge")
                if joint is not None and attribute(joint) != "restart" and not text:
                    text = markdown.merged(above.get(len(texts), ""))
                else:
                    above[len(texts)] = text
                span = min(int(setting(cell, "tcPr", "gridSpan") or 1), _MAX_COLUMNS)
                covered = markdown.merged(above.get(len(texts), "")) if len(cells) > 1 else ""
                texts += [text, *[covered] * (span - 1)]
            rows.append(texts)
        self._table_depth -= 1
        if self._table_depth:  # Markdown has no tables within tables
            return "".join(f"{markdown.row(texts, 0)}\n" for texts in rows)
        return "".join(f"{line}\n" for line in markdown.table(rows))


def _members(holder: Any, name: str) -> list[Any]:
    """Its rows or cells, also those inside a content control."""
    found = []
    for child in holder:
        found += [child] if tag(child) == name else _members(child, name)
    return found
