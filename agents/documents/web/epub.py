from collections.abc import Iterator

from agents.documents.errors import UnreadableFile
from agents.documents.limits import Limits
from agents.documents.package import Package, beside, find, index
from agents.documents.web import html


def extract(data: bytes, limits: Limits) -> Iterator[str]:
    package = Package(data)
    listing = find(package.xml("META-INF/container.xml"), "rootfiles", "rootfile").get("full-path")
    book = package.xml(listing)
    items = index(find(book, "manifest"), "item", "id")
    parts = {key: beside(listing, item.get("href", "")) for key, item in items.items()}
    chapters = [parts[entry.get("idref")] for entry in book.iterfind("{*}spine/{*}itemref")]
    # Fonts are often encrypted in books that anyone may read.
    encrypted = package.read("META-INF/encryption.xml")
    if any(chapter.encode() in encrypted for chapter in chapters):
        raise UnreadableFile("locked_file", "is protected against copying. Send a copy without DRM.")
    css = "".join(
        package.read(part).decode(errors="replace") for part in parts.values() if part.endswith(".css")
    )
    if title := book.findtext("{*}metadata/{*}title"):
        yield f"[Title: {title}]"
    for chapter in chapters:
        content = package.read(chapter)
        yield html.convert(html.decode(content)[0], css=css) if content else f"[Missing chapter: {chapter}]"
        yield ""
