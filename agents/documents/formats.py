"""Tells what a file is from its content, and checks that against its name."""

import re
from dataclasses import dataclass

from agents.documents.errors import UnreadableFile, locked


@dataclass(frozen=True)
class Format:
    media_type: str
    label: str
    extensions: str
    # The module in this package that reads it.
    reader: str

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")


_OFFICE = "application/vnd.openxmlformats-officedocument"
_OPEN = "application/vnd.oasis.opendocument"
PDF = Format("application/pdf", "a PDF", "pdf", "pdf")
DOCX = Format(f"{_OFFICE}.wordprocessingml.document", "a Word document", "docx docm dotx", "word")
XLSX = Format(f"{_OFFICE}.spreadsheetml.sheet", "an Excel workbook", "xlsx xlsm xltx", "sheets.xlsx")
PPTX = Format(f"{_OFFICE}.presentationml.presentation", "a presentation", "pptx pptm ppsx", "office.pptx")
DOC = Format("application/msword", "a Word document", "doc", "office.binary")
XLS = Format("application/vnd.ms-excel", "an Excel workbook", "xls", "sheets.xls")
PPT = Format("application/vnd.ms-powerpoint", "a presentation", "ppt pps", "office.binary")
ODT = Format(f"{_OPEN}.text", "an OpenDocument text", "odt", "office.opendocument")
ODS = Format(f"{_OPEN}.spreadsheet", "an OpenDocument spreadsheet", "ods", "sheets.ods")
ODP = Format(f"{_OPEN}.presentation", "an OpenDocument presentation", "odp", "office.opendocument")
RTF = Format("application/rtf", "in Rich Text Format", "rtf", "office.rtf")
EPUB = Format("application/epub+zip", "an EPUB book", "epub", "web.epub")
MAIL = Format("message/rfc822", "an email", "eml mht mhtml", "web.mail")
# Never text/html, so that no browser is told to run it.
HTML = Format("text/plain", "a web page", "html htm xhtml", "web.html")
PLAIN = Format("text/plain", "text", "txt", "text")
TEXTS = (
    PLAIN,
    Format("text/csv", "a CSV table", "csv", "text"),
    Format("text/tab-separated-values", "a TSV table", "tsv tab", "text"),
    Format("application/json", "JSON", "json", "text"),
    Format("text/markdown", "Markdown", "md markdown", "text"),
)
# By how each starts.
_IMAGES = {
    Format("image/png", "a PNG image", "png", "images"): rb"\x89PNG\r\n\x1a\n",
    Format("image/jpeg", "a JPEG image", "jpg jpeg", "images"): rb"\xff\xd8\xff",
    Format("image/gif", "a GIF image", "gif", "images"): rb"GIF8[79]a",
    Format("image/webp", "a WebP image", "webp", "images"): rb"RIFF....WEBP",
    Format("image/heic", "a HEIC image", "heic heif", "images"): rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)",
    Format("image/avif", "an AVIF image", "avif", "images"): rb"....ftypavi[fs]",
    Format("image/tiff", "a TIFF image", "tif tiff", "images"): rb"II\*\0|MM\0\*",
    Format("image/bmp", "a BMP image", "bmp", "images"): rb"BM....\0\0\0\0",
}
_DOCUMENTS = (DOCX, XLSX, PPTX, DOC, XLS, PPT, ODT, ODS, ODP, RTF, EPUB)
_BY_EXTENSION = {
    extension: kind
    for kind in (PDF, MAIL, HTML, *_DOCUMENTS, *_IMAGES, *TEXTS)
    for extension in kind.extensions.split()
}
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
# Programs export pages and plain tables under these names, since Word and Excel open them.
_LENIENT = (DOC, XLS, RTF)
_PAGE = rb"(?is)(\s|<\?xml[^>]*>|<!--.*?-->)*+<(!doctype html|html|head|meta|body|table|style|div)\b"


def identify(name: str, data: bytes, max_unpacked_bytes: int) -> Format:
    named = _named(name)
    found = _image(data) or _container(data, named, max_unpacked_bytes)
    extension = name.strip().lower().rpartition(".")[2]
    if found is None:
        if named is None or named in (HTML, MAIL, *_LENIENT, *TEXTS):
            return _textual(data, named, has_extension="." in name)
        cause = f"is named .{extension} but is not {named.label}. It is damaged or has the wrong extension."
        raise UnreadableFile("wrong_extension", cause)
    # Pictures and office documents are misnamed so often that only their content counts.
    if named in (None, found) or found.is_image or (named in _DOCUMENTS and found in _DOCUMENTS):
        return found
    cause = f"is named .{extension} but is {found.label}. Rename it to .{found.extensions.split()[0]}."
    raise UnreadableFile("wrong_extension", cause)


def is_plain_text(name: str, data: bytes) -> bool:
    """Whether it goes to the model as written, so that no parser will see it."""
    if data.startswith((*_ZIP, _COMPOUND_FILE)):
        return False
    try:
        return identify(name, data, 0) in TEXTS
    except UnreadableFile:
        return False


def _named(name: str) -> Format | None:
    _, dot, extension = name.strip().lower().rpartition(".")
    return _BY_EXTENSION.get(extension) if dot else None


def _image(data: bytes) -> Format | None:
    return next((kind for kind, start in _IMAGES.items() if re.match(start, data, re.DOTALL)), None)


def _textual(data: bytes, named: Format | None, *, has_extension: bool) -> Format:
    if named in (MAIL, *TEXTS):
        return named or PLAIN
    # Without its NULs and its mark, the markup of UTF-16 looks like any other.
    start = data[:4096].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    if named is HTML:
        return HTML if b"<" in start else PLAIN
    # Under any other extension, markup is a program's source.
    if named or not has_extension:
        if re.match(_PAGE, start):
            return HTML
        if start.lower().startswith(b"mime-version:"):
            return MAIL
    return PLAIN


def _container(data: bytes, named: Format | None, max_unpacked_bytes: int) -> Format | None:
    # PDF viewers accept some rubbish before the header, so files with it are in circulation.
    if data.startswith(b"%PDF-") or (named is PDF and b"%PDF-" in data[:1024]):
        return PDF
    if data[:100].lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{\\rtf"):
        return RTF
    if data.startswith(_ZIP):
        return _zipped(data, max_unpacked_bytes)
    if data.startswith(_COMPOUND_FILE):
        return _compound(data)
    return None


def _compound(data: bytes) -> Format:
    import anydoc

    # Office wraps a file that has a password in its old container format.
    if "EncryptedPackage".encode("utf-16-le") in data:
        raise locked()
    if kind := {"doc": DOC, "xlsx": XLS, "ppt": PPT}.get(anydoc.format_from_bytes(data) or ""):
        return kind
    cause = "is damaged, or in an old Office format that cannot be read, such as MSG. Save it as PDF or EML."
    raise UnreadableFile("unsupported_file", cause)


def _zipped(data: bytes, max_unpacked_bytes: int) -> Format:
    from agents.documents.package import Package

    package = Package(data)
    package.check(max_unpacked_bytes)
    stated = package.read("mimetype").decode("ascii", "replace").strip()
    for kind in (ODT, ODS, ODP):
        if stated.startswith(kind.media_type):
            if b"encryption-data" in package.read("META-INF/manifest.xml"):
                raise locked()
            return kind
    if package.read("META-INF/container.xml") and stated in ("", EPUB.media_type):
        return EPUB
    if found := {"document": DOCX, "workbook": XLSX, "presentation": PPTX}.get(package.main_tag()):
        return found
    cause = "is an archive or a kind of document that cannot be read. Send its content as PDF, DOCX or XLSX."
    raise UnreadableFile("unsupported_file", cause)
