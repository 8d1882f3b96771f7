"""PDFium reads the text and where it stands; pypdf reads what lies on top of the pages."""

import io
from collections.abc import Iterator
from typing import Any

import pypdfium2
from pypdf import PageObject, PdfReader
from pypdf.errors import LimitReachedError

from agents.documents.errors import UnreadableFile, locked, too_large, unpacks_too_large
from agents.documents.limits import Limits
from agents.documents.pdf.layout import Layout
from agents.documents.pdf.words import Link, read_words

MAX_PAGE_BYTES = 10_000_000


def extract(data: bytes, limits: Limits) -> Iterator[str]:
    try:
        reader = _open(data)
        with pypdfium2.PdfDocument(data) as document:
            yield from _extract(reader, document, limits.max_unpacked_bytes)
    except LimitReachedError:
        raise _too_complex() from None


def _open(data: bytes) -> PdfReader:
    try:
        reader = PdfReader(io.BytesIO(data))
    except NotImplementedError:
        if b"/Encrypt" in data:
            raise locked() from None
        raise
    # A file that only restricts printing or editing opens with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise locked()
    return reader


def _extract(reader: PdfReader, document: Any, max_unpacked_bytes: int) -> Iterator[str]:
    unpacked = 0
    found_text = False
    layout = Layout()
    for number, page in enumerate(reader.pages, 1):
        drawn = list(_drawn_objects(page, set()))
        streams = [page.get_contents(), *(item for item in drawn if item.get("/Subtype") == "/Form")]
        for stream in streams:
            size = 0 if stream is None else len(stream.get_data())
            if (unpacked := unpacked + size) > max_unpacked_bytes:
                raise unpacks_too_large(max_unpacked_bytes)
            if size > MAX_PAGE_BYTES:
                raise _too_complex()

        links = list(_links(page))
        lines = layout.lines(read_words(document[number - 1], links))
        lines += [f"[Link: {link.address}]" for link in links if not link.is_placed]
        text = "\n".join([*lines, *_annotations(page)])
        text = text if text.strip() else ""
        found_text = found_text or bool(text)
        yield f"[Page {number}]"
        yield text or "[This page has no text. It is blank, a scan or a picture, and was not read.]"
        if text and any(item.get("/Subtype") == "/Image" for item in drawn):
            yield "[This page also has pictures, which were not read.]"
    if not found_text:
        cause = "has no text, so it is probably a scan. Run it through OCR, or send its pages as images."
        raise UnreadableFile("no_text", cause)
    for name in reader.attachments:
        yield f"[Embedded file, not read: {name}]"


def _drawn_objects(holder: Any, seen: set[int]) -> Iterator[Any]:
    """The pictures and reusable fragments of a page, at any depth."""
    objects = _entry(_entry(holder, "/Resources"), "/XObject") or {}
    for name in objects:
        if isinstance(item := objects[name], dict) and id(item) not in seen:
            seen.add(id(item))
            yield item
            yield from _drawn_objects(item, seen)


def _links(page: PageObject) -> Iterator[Link]:
    for reference in _entry(page, "/Annots") or ():
        note = reference.get_object()
        address, corners = _entry(_entry(note, "/A"), "/URI"), _entry(note, "/Rect")
        if isinstance(address, str) and corners and len(corners) == 4:
            numbers = [float(corner.get_object()) for corner in corners]
            (left, right), (bottom, top) = sorted(numbers[::2]), sorted(numbers[1::2])
            yield Link(address, (left, bottom, right, top))


def _annotations(page: PageObject) -> Iterator[str]:
    """Filled-in form fields and comments, which lie on top of a page and not in its text."""
    for reference in _entry(page, "/Annots") or ():
        note = reference.get_object()
        if _entry(note, "/Subtype") == "/Widget":
            field = note if "/T" in note else _entry(note, "/Parent")
            value = _entry(field, "/V")
            if value and isinstance(value, str | list):
                shown = ", ".join(map(str, value)) if isinstance(value, list) else value.removeprefix("/")
                yield f"[Form field {_entry(field, '/TU') or _entry(field, '/T')}: {shown}]"
        elif (comment := _entry(note, "/Contents")) and isinstance(comment, str):
            yield f"[Comment: {comment}]"


def _entry(holder: Any, key: str) -> Any:
    # Indexing follows a reference to another object; `get` does not.
    value = holder[key] if isinstance(holder, dict) and key in holder else None
    return value if isinstance(value, dict | list | str) else None


def _too_complex() -> UnreadableFile:
    return too_large("has a page that is too large or complex to read")
