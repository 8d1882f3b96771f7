"""Gives a file, a web page or a row with markup its Markdown."""

import mimetypes
import re
from pathlib import PurePosixPath

import httpx2
from django.utils.translation import gettext as _
from lxml import etree

from agents import engine
from agents.documents.web import html
from agents.errors import Invalid
from agents.features.knowledge.adding import MAX_TITLE_CHARS
from agents.features.knowledge.models import Document
from agents.features.knowledge.sources import web

_AROUND_CONTENT = (
    "//nav | //*[@role='navigation'] | "
    "(//header | //footer | //aside)[not(ancestor::main or ancestor::article)]"
)
_TITLE = re.compile(r"\A(\[[^\n]*\]\n)?\[Title: (.*)\]\n")


def read(document: Document) -> None:
    """Changes the object, not its row. Raises `Invalid` or `NotFetched`, with the cause."""
    name, data = document.file_name, bytes(document.data or b"")
    if document.kind == "page":
        name, data = _as_file(web.fetch(document.url))
    found = engine.read_file(None, name, data, patient=True)
    if found.is_image:
        text = _("“%s” is a picture, and only text can be searched. Run it through OCR first.")
        raise Invalid("unsupported_file", text % name)
    text = found.text
    if document.kind == "page":
        title = _TITLE.match(text)
        document.title = (title[2] if title else name)[:MAX_TITLE_CHARS]
        text = text[title.end() :] if title else text
    if found.media_type in ("text/csv", "text/tab-separated-values"):
        text = _as_table(text)
    document.text, document.data, document.unread = text, None, False


def _as_table(text: str) -> str:
    """The fence makes every passage repeat the first line. A note or a hint may stand before that line."""
    notes = re.match(r"(?:\[[^\n]*\]\n|sep=.\r?\n|\s*\n)*", text)
    start = notes.end() if notes else 0
    return f"{text[:start]}\n````csv\n{text[start:]}\n````"


def _as_file(reply: httpx2.Response) -> tuple[str, bytes]:
    media_type = reply.headers.get("Content-Type", "text/html").partition(";")[0].strip().lower()
    name = PurePosixPath(reply.url.path).name or reply.url.host
    if "html" not in media_type:
        ending = "" if "." in name else mimetypes.guess_extension(media_type) or ""
        return name + ending, reply.content
    source = reply.text if reply.charset_encoding else html.decode(reply.content)[0]
    return f"{name.removesuffix('.html')}.html", _content_of(source)


def _content_of(source: str) -> bytes:
    """Menus and footers stand on every page, and would match every question about them."""
    root = etree.fromstring(source.encode(errors="replace"), etree.HTMLParser(encoding="utf-8"))
    if root is not None:
        html.mend_body(root)
    if root is None or root.find("body") is None:
        return source.encode(errors="replace")
    for element in root.xpath(_AROUND_CONTENT):
        element.clear(keep_tail=True)
    body, mains = root.find("body"), root.xpath("//main | //*[@role='main']")
    if len(mains) == 1 and mains[0] is not body:
        body.clear()
        body.append(mains[0])
    if not body.xpath(
        "normalize-space(.//text()[not(ancestor::script or ancestor::style)][normalize-space()])"
    ):
        raise Invalid("empty_file", _("The page has no text. Perhaps it is filled in by JavaScript."))
    return etree.tostring(root, method="html", encoding="unicode").encode()
