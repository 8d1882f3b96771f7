"""Walks a Word document's XML, since the libraries leave out text boxes, changes, powers and forms."""

from collections.abc import Iterator
from typing import Any

from agents.documents.errors import only_pictures
from agents.documents.limits import Limits
from agents.documents.package import Package, attribute, find, tag
from agents.documents.word.content import NOTES, Content


def extract(data: bytes, limits: Limits) -> Iterator[str]:
    package = Package(data)
    main = package.main()
    body = find(package.xml(main), "body")
    pages = _page_starts(package, body)
    content = Content(package.related_xml(main, "styles"), package.related_xml(main, "numbering"), pages)

    def parts(kind: str) -> Iterator[Any]:
        for part in package.related(main, kind):
            if (root := package.xml(part)) is not None:
                content.links = package.links(part)
                yield root

    def margins(kind: str) -> Iterator[str]:
        texts = (content.text(root).strip() for root in parts(kind))
        return (_labelled(kind.title(), text) for text in dict.fromkeys(texts) if text)

    yield from margins("header")
    if pages:
        yield "[Page 1]"
    content.links = package.links(main)
    for block in body:
        if (text := content.text(block)).strip():
            yield text.removesuffix("\n").rstrip(" \t")
    yield from margins("footer")
    for kind, label in NOTES.items():
        for root in parts(f"{kind}s"):
            for note in root:
                if text := content.text(note).strip():
                    yield _labelled(f"{label} {attribute(note, 'id')}", text)
    if content.found_unread and not content.found_text:
        raise only_pictures()


def _labelled(label: str, text: str) -> str:
    has_table = "| --- |" in text
    return f"[{label}]\n\n{text}\n" if has_table else f"[{label}] {text}"


def _page_starts(package: Package, body: Any) -> dict[Any, int]:
    """Where Word last broke the pages, if that agrees with its count of them. Other programs do not say."""
    starts, cells = [], dict[Any, Any]()
    for start in body.iter("{*}lastRenderedPageBreak"):
        # A break across a row is noted in each of its cells.
        cell = next(start.iterancestors("{*}tc"), None)
        if cell is None or cells.setdefault(cell.getparent(), cell) is cell:
            starts.append(start)
    facts = package.related_xml("", "extended-properties") if starts else None
    stated = [item.text for item in (() if facts is None else facts) if tag(item) == "Pages"]
    return (
        {start: number for number, start in enumerate(starts, 2)} if stated == [str(len(starts) + 1)] else {}
    )
