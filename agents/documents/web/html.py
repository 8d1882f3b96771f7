"""What a page shows, without its scripts and styles. Nothing that it refers to is fetched."""

import codecs
import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from agents.documents import markdown, text
from agents.documents.limits import Limits
from agents.documents.markdown import Mark
from agents.documents.web.css import Looks
from agents.documents.word.numbering import spell

_SKIPPED = {"head", "title", "script", "style", "template", "datalist", "annotation", "iframe", "rp"}
_BLOCKS = {"address", "article", "aside", "caption", "center", "dd", "details", "div", "dl", "dt", "fieldset"}
_BLOCKS |= {"figcaption", "figure", "footer", "form", "header", "hr", "legend", "main", "nav", "option", "p"}
_BLOCKS |= {"section", "summary", "td", "th", "tr"}
_IN_HEAD = {"base", "link", "meta", "noscript", "script", "style", "template", "title"}
_FORMULAS = {"mfrac": "({})/({})", "msup": "{}^({})", "msub": "{}_({})", "msubsup": "{}_({})^({})"}
_FORMULAS |= {"mroot": "({})^(1/({}))", "munderover": "{}_({})^({})", "munder": "{}_({})"}
_SEQUENCES = {"mfenced": ("(", ", ", ")"), "mtable": ("[", "; ", "]"), "mtr": ("", ", ", "")}
_NUMBERINGS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_INDENT, _BREAK = "\ufde0", "\ufde1"  # a space that must stay, and the edge of a block


def extract(data: bytes, limits: Limits) -> Iterator[str]:
    source, guessed = decode(data)
    yield from text.note_on(guessed)
    # A page that shows nothing is a program, and was sent for its source.
    yield convert(source, with_title=True).strip() or source


def decode(data: bytes) -> tuple[str, str]:
    source, guessed = text.decode(data)
    stated = re.search(r"""(?i)<(?:meta|\?xml)[^>]*(?:charset|encoding)=["']?([\w-]+)""", source[:4096])
    if not (guessed and stated):
        return source, guessed
    try:
        # Browsers read Latin-1 as Windows-1252, and pages rely on that.
        encoding = codecs.lookup(stated[1]).name
        return data.decode(text.WESTERN if encoding == "iso8859-1" else encoding), ""
    except (LookupError, UnicodeDecodeError):
        return source, guessed


def convert(source: str, *, with_title: bool = False, css: str = "") -> str:
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # XHTML may close these at once, and as HTML they would swallow the rest of the page.
    source = re.sub(r"(?i)<(script|title|style)\b[^<>]*/>", "", source)
    if (root := etree.fromstring(source.encode(errors="replace"), parser)) is None:
        return ""
    if any(error.level_name == "FATAL" for error in parser.error_log):  # the rest of the page was dropped
        return source
    mend_body(root)
    looks = Looks(css + "".join(style.text or "" for style in root.iter("style")))
    body = _tidy(_Page(looks).text(root, frozenset())).replace(_INDENT, " ")
    title = " ".join((root.findtext("head/title") or "").split())
    return f"[Title: {title}]\n{body}" if with_title and title and body.strip() else body


def mend_body(root: etree._Element) -> None:
    """A page may leave out `<body>`, and the parser then keeps newer tags, such as `<main>`, in the head."""
    if strays := [each for each in root.iterfind("head/*") if each.tag not in _IN_HEAD]:
        body = next(root.iterfind("body"), None)
        body = etree.SubElement(root, "body") if body is None else body
        strays[-1].tail, body.text = (strays[-1].tail or "") + (body.text or ""), None
        body[:0] = strays


def _tidy(content: str) -> str:
    content = re.sub(f"[ {_BREAK}]+", lambda gap: _BREAK if _BREAK in gap[0] else " ", content)
    return re.sub(f"[ {_BREAK}]?\n[ {_BREAK}]?|{_BREAK}", "\n", content).strip(" \n")


class _Page:
    def __init__(self, looks: Looks) -> None:
        self.looks = looks

    def text(self, element: Any, marks: frozenset[Mark]) -> str:
        name = element.tag
        if name in _SKIPPED:
            return ""
        marks |= self.looks.marks(element)
        match name:
            case "br":
                return "\n"
            case "img" | "svg":
                label = " ".join(
                    " ".join([element.get("alt", ""), *element.xpath(".//text//text()")]).split()
                )
                return markdown.marked(f"[Picture, not read: {label}]", marks) if label else ""
            case "input" | "select":
                return f" {markdown.marked(_entered(element), marks)} "
            case "pre":
                code = self._verbatim(element, marks).strip("\n")
                return f"\n```\n{code.replace(' ', _INDENT)}\n```\n"
            case "table":
                return self._table(element, marks)
            case _ if name in _FORMULAS and len(element) == _FORMULAS[name].count("{}"):
                return _FORMULAS[name].format(*(self.text(part, marks).strip() for part in element))
            case _ if name in _SEQUENCES:
                start, joint, end = _SEQUENCES[name]
                parts = joint.join(self.text(part, marks).strip() for part in element)
                return element.get("open", start) + parts + element.get("close", end)
        return self._framed(element, self._inner(element, marks))

    def _inner(self, element: Any, marks: frozenset[Mark]) -> str:
        pieces, labels = [_words(element.text, marks)], _labels(element)
        for child in element:
            content = self.text(child, marks)
            if child.tag == "li":
                label, item = next(labels), _tidy(content).replace("\n", f"\n{_INDENT * 2}")
                content = f"{_BREAK}{label} {item}{_BREAK}" if item else ""
            elif self.looks.stands_apart(child):
                content = f" {content} "
            pieces += [content, _words(child.tail, marks)]
        return "".join(pieces)

    def _framed(self, element: Any, inner: str) -> str:
        name, address = element.tag, element.get("href", "").strip()
        if re.fullmatch("h[1-6]", name):
            return f"\n{markdown.heading(_tidy(inner), int(name[1]))}\n"
        if name == "a" and _tidy(inner) and not address.lower().startswith(("#", "javascript:", "data:")):
            return markdown.link(inner.replace(_BREAK, " "), address)
        if name == "blockquote":
            return "".join(f"{_BREAK}> {line}" for line in _tidy(inner).splitlines()) + "\n\n"
        if name == "msqrt":
            return f"√({inner})"
        if name == "rt":  # how a word is pronounced, which is printed above it
            return f"({inner})"
        if name in ("button", "label"):
            return f" {inner} "
        return f"{_BREAK}{inner}{_BREAK}" if name in _BLOCKS else inner

    def _table(self, table: Any, marks: frozenset[Mark]) -> str:
        # As in a browser, a row may lack its <tr>, and a form may stand between a row and its cells.
        lines: dict[Any, list[Any]] = {}
        for cell in table.iter("td", "th"):
            if next(cell.iterancestors("table", "td", "th")) is table:
                row = next(cell.iterancestors("tr", "thead", "tbody", "tfoot", "table"))
                lines.setdefault(row, []).append(cell)
        # Mail and old pages use tables to lay themselves out.
        is_layout = table.get("role") == "presentation" or table.find(".//table") is not None
        if (is_layout and not table.xpath("tr/th|*/tr/th")) or max(map(len, lines.values()), default=0) < 2:
            return f"{_BREAK}{self._inner(table, marks)}{_BREAK}"
        rows: list[dict[int, str]] = [{} for _ in lines]
        for number, (row, cells) in enumerate(lines.items()):
            column, inherited = 0, marks | self.looks.marks(row) | self.looks.marks(row.getparent())
            for cell in cells:
                while column in rows[number]:
                    column += 1
                content = _tidy(self.text(cell, inherited))
                covered = markdown.merged(content) if len(cells) > 1 or _span(cell, "rowspan") > 1 else ""
                for below in rows[number : number + _span(cell, "rowspan")]:
                    below.update(dict.fromkeys(range(column, column + _span(cell, "colspan")), covered))
                rows[number][column] = content
                cell.clear(keep_tail=True)
        texts = [[row.get(column, "") for column in range(max(row) + 1)] for row in rows]
        # The caption, and whatever else is in no cell, is shown above the table.
        return f"{_BREAK}{self._inner(table, marks)}\n" + "\n".join(markdown.table(texts)) + "\n"

    def _verbatim(self, element: Any, marks: frozenset[Mark]) -> str:
        pieces = ["\n" if element.tag == "br" else markdown.marked(element.text or "", marks)]
        for child in element:
            pieces += [self._verbatim(child, marks | self.looks.marks(child))]
            pieces += [markdown.marked(child.tail or "", marks)]
        return "".join(pieces)


def _labels(listing: Any) -> Iterator[str]:
    """One for each of its items."""
    items = listing.findall("li")
    step = 1 if listing.get("reversed") is None else -1
    start = listing.get("start", "")
    number = int(start) if start.isdecimal() else 1 if step == 1 else len(items)
    for item in items:
        number = int(item.get("value")) if item.get("value", "").isdecimal() else number
        yield f"{spell(number, _NUMBERINGS.get(listing.get('type'), ''))}." if listing.tag == "ol" else "-"
        number += step


def _words(content: str | None, marks: frozenset[Mark]) -> str:
    return markdown.marked(re.sub(r"[ \t\r\n\f]+", " ", content), marks) if content else ""


def _span(cell: Any, name: str) -> int:
    return min(int(cell.get(name)), 1000) or 1 if cell.get(name, "").isdecimal() else 1


def _entered(field: Any) -> str:
    if field.tag == "select":
        chosen = field.xpath(".//option[@selected]") or field.xpath("(.//option)[1]")
        return ", ".join("".join(option.itertext()).strip() for option in chosen)
    kind = field.get("type", "").lower()
    if kind in ("checkbox", "radio"):
        return markdown.UNTICKED if field.get("checked") is None else markdown.TICKED
    return "" if kind in ("hidden", "password") else field.get("value", "")
