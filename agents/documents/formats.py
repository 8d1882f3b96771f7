"""Tells what a file is from its content, and checks that against its name."""

import io
import re
import zipfile
from dataclasses import dataclass

from agents.documents.errors import UnreadableFile, damaged, unpacks_too_large


@dataclass(frozen=True)
class Format:
    media_type: str
    label: str
    extensions: tuple[str, ...]
    # The module beside this one whose `extract` yields the text.
    reader: str = ""

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")


_OFFICE = "application/vnd.openxmlformats-officedocument"
PDF = Format("application/pdf", "a PDF", ("pdf",), "pdf")
WORD = Format(f"{_OFFICE}.wordprocessingml.document", "a Word document", ("docx", "docm", "dotx"), "word")
EXCEL = Format(f"{_OFFICE}.spreadsheetml.sheet", "an Excel workbook", ("xlsx", "xlsm", "xltx"), "excel")
PNG = Format("image/png", "a PNG image", ("png",))
JPEG = Format("image/jpeg", "a JPEG image", ("jpg", "jpeg"))
GIF = Format("image/gif", "a GIF image", ("gif",))
WEBP = Format("image/webp", "a WebP image", ("webp",))
PLAIN = Format("text/plain", "text", ("txt",))
TEXTS = (
    PLAIN,
    Format("text/csv", "a CSV table", ("csv",)),
    Format("text/tab-separated-values", "a TSV table", ("tsv", "tab")),
    Format("application/json", "JSON", ("json",)),
    Format("text/markdown", "Markdown", ("md", "markdown")),
)
_BY_EXTENSION = {
    extension: kind
    for kind in (PDF, WORD, EXCEL, PNG, JPEG, GIF, WEBP, *TEXTS)
    for extension in kind.extensions
}

# How each starts, and how it ends. Cameras and editors may add data after the end.
_IMAGES = {
    PNG: (rb"\x89PNG\r\n\x1a\n", b"IEND"),
    JPEG: (rb"\xff\xd8\xff", b"\xff\xd9"),
    GIF: (rb"GIF8[79]a", b"\0;"),
    WEBP: (rb"RIFF....WEBP", b""),
}
_OTHERS = {
    rb"II\*\0|MM\0\*|BM....\0\0\0\0|....ftyp(heic|heix|mif1|avif)": (
        "is an image of a kind that models do not take. Save it as PNG or JPEG."
    ),
    rb"\{\\rtf": "is in Rich Text Format, which cannot be read. Save it as DOCX or PDF.",
}
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"


def identify(name: str, data: bytes, max_unpacked_bytes: int) -> Format:
    _, dot, extension = name.strip().lower().rpartition(".")
    named = _BY_EXTENSION.get(extension) if dot else None
    found = _image(data) or _container(data, named, max_unpacked_bytes)
    if found is None:
        if named and named not in TEXTS:
            cause = (
                f"is named .{extension} but is not {named.label}. It is damaged or has the wrong extension."
            )
            raise UnreadableFile("wrong_extension", cause)
        return named or PLAIN
    # Pictures saved from the web are misnamed so often that only their content counts.
    if named and named != found and not found.is_image:
        cause = f"is named .{extension} but is {found.label}. Rename it to .{found.extensions[0]}."
        raise UnreadableFile("wrong_extension", cause)
    return found


def _image(data: bytes) -> Format | None:
    for kind, (start, end) in _IMAGES.items():
        if re.match(start, data, re.DOTALL):
            length = int.from_bytes(data[4:8], "little") + 8 if kind is WEBP else 0
            if end not in data or len(data) < length:
                raise damaged()
            return kind
    return None


def _container(data: bytes, named: Format | None, max_unpacked_bytes: int) -> Format | None:
    # PDF viewers accept some rubbish before the header, so files with it are in circulation.
    if data.startswith(b"%PDF-") or (named is PDF and b"%PDF-" in data[:1024]):
        return PDF
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _zipped(data, max_unpacked_bytes)
    if data.startswith(_COMPOUND_FILE):
        # Office wraps a file that has a password in its old container format.
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise UnreadableFile("locked_file", "is locked with a password. Save a copy without one.")
        cause = "is in an old Office format, such as DOC or XLS. Save it as DOCX, XLSX or PDF."
        raise UnreadableFile("unsupported_file", cause)
    for start, cause in _OTHERS.items():
        if re.match(start, data, re.DOTALL):
            raise UnreadableFile("unsupported_file", cause)
    return None


def _zipped(data: bytes, max_unpacked_bytes: int) -> Format:
    archive = zipfile.ZipFile(io.BytesIO(data))
    members = archive.infolist()
    names = {member.filename for member in members}
    if "xl/workbook.xml" in names:
        kind = EXCEL
    elif any(name.startswith("word/document") for name in names):
        kind = WORD
    else:
        cause = (
            "is an archive or a kind of document that cannot be read. Send its content as PDF, DOCX or XLSX."
        )
        raise UnreadableFile("unsupported_file", cause)
    if sum(member.file_size for member in members) > max_unpacked_bytes:
        raise unpacks_too_large(max_unpacked_bytes)
    if not all(_is_sound(archive, member) for member in members):
        raise damaged()
    return kind


def _is_sound(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    """False for a member that understates its size, which the parsers would unpack whole before noticing."""
    if member.compress_type not in {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        return False
    stated = member.file_size
    member.file_size += 1
    with archive.open(member) as content:
        return sum(map(len, iter(lambda: content.read(1 << 20), b""))) == stated
