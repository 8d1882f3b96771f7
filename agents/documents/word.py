"""Walks a Word document's XML, since python-docx's paragraphs leave out text boxes, notes and changes."""

import io
from collections.abc import Iterator
from typing import Any

from docx.opc.package import OpcPackage
from docx.oxml.parser import parse_xml

from agents.documents.errors import UnreadableFile
from agents.documents.word_numbering import Numbering, attribute

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "sym": "[Symbol]"}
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
_NOTES = {"footnote": "Footnote", "endnote": "Endnote", "comment": "Comment"}


def extract(data: bytes, max_unpacked_bytes: int) -> Iterator[str]:
    main = _related(OpcPackage.open(io.BytesIO(data)), "officeDocument")[0]
    styles, lists = (next(map(_xml, _related(main, kind)), None) for kind in ("styles", "numbering"))
    reader = _Reader(Numbering(lists, styles))

    def margins(kind: str) -> Iterator[str]:
        texts = (reader.text(_xml(part), part).strip() for part in _related(main, kind))
        return (f"[{kind.title()}] {text}" for text in dict.fromkeys(texts) if text)

    yield from margins("header")
    for block in _xml(main).find("{*}body"):
        if text := reader.text(block, main).rstrip():
            yield text
    yield from margins("footer")
    for kind, label in _NOTES.items():
        for part in _related(main, f"{kind}s"):
            for note in _xml(part):
                if text := reader.text(note, part).strip():
                    yield f"[{label} {attribute(note, 'id')}] {text}"
    if reader.found_unread and not reader.found_text:
        raise UnreadableFile(
            "no_text", "holds only pictures or embedded objects. Send the pictures as images."
        )


def _related(source: Any, kind: str) -> list[Any]:
    links = source.rels.values()
    return [link.target_part for link in links if link.reltype.endswith(f"/{kind}") and not link.is_external]


def _xml(part: Any) -> Any:
    return parse_xml(part.blob)


class _Reader:
    def __init__(self, numbering: Numbering) -> None:
        self.numbering = numbering
        self.found_text = self.found_unread = False

    def text(self, element: Any, part: Any) -> str:
        tag = str(element.tag).rpartition("}")[2]
        if tag in _SKIPPED:
            return ""
        if tag in {"t", "delText"}:
            self.found_text |= bool((element.text or "").strip())
            return element.text or ""
        if tag in _CHARACTERS:
            return _CHARACTERS[tag]
        if tag in _UNREAD:
            self.found_unread = True
            return f"[{_UNREAD[tag]}, not read]"
        if note := _NOTES.get(tag.removesuffix("Reference") if tag.endswith("Reference") else ""):
            return f"[{note} {attribute(element, 'id')}]"
        label = self.numbering.label(element) if tag == "p" else ""
        inner = "".join([self.text(child, part) for child in element])
        return self._framed(tag, element, part, label + inner) if inner or tag == "tc" else ""

    def _framed(self, tag: str, element: Any, part: Any, inner: str) -> str:
        match tag:
            case "p":
                return f"{inner}\n"
            case "tr":
                return f"|{inner}\n"
            case "tc":
                span = min(int(attribute(element.find("{*}tcPr/{*}gridSpan")) or 1), 63)
                return " " + inner.strip().replace("|", "\\|").replace("\n", " / ") + " |" * span
            case "del":
                return f"[Deleted: {inner}]"
            case "txbxContent":
                return f"[Text box: {inner.strip()}]"
            case "num" | "den" | "sup":
                # Parts of an equation, whose digits would otherwise run together.
                return {"num": "", "den": "/", "sup": "^"}[tag] + f"({inner})"
            case "hyperlink":
                link = part.rels.get(attribute(element, "id"))
                return f"{inner} ({link.target_ref})" if link and inner not in link.target_ref else inner
        return inner
