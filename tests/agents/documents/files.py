"""Builds the files that these tests read."""

import io
import random
import struct
import zipfile

import docx
import openpyxl
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from agents.documents import UnreadableFile, read

NAMESPACES = nsdecls("w", "r", "pic", "m") + ' xmlns:mc="urn:compatibility" xmlns:v="urn:vml"'


def refusal(name, data, **limits):
    with pytest.raises(UnreadableFile) as caught:
        read(name, data, **limits)
    assert name in str(caught.value)
    return caught.value


def saved(document):
    buffer = io.BytesIO()
    (getattr(document, "save", None) or document.write)(buffer)
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def unzipped(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: archive.read(name) for name in archive.namelist()}


def pdf_dictionary(**entries):
    names = {key: NameObject(value) if type(value) is str else value for key, value in entries.items()}
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in names.items()})


def pdf(*pages, picture=False):
    """A writer with one page for each text."""
    return drawn(*(at(50, 700, text) for text in pages), picture=picture)


def at(x, y, text, size=12):
    return f"BT /F1 {size} Tf {x} {y} Td ({text}) Tj ET\n"


def drawn(*pages, picture=False):
    """A writer with one page for each string of drawing instructions."""
    writer = PdfWriter()
    for instructions in pages:
        page = writer.add_blank_page(600, 800)
        font = pdf_dictionary(
            Type="/Font", Subtype="/Type1", BaseFont="/Helvetica", Encoding="/WinAnsiEncoding"
        )
        pictures = pdf_dictionary(Im1=pdf_dictionary(Subtype="/Image")) if picture else pdf_dictionary()
        page[NameObject("/Resources")] = pdf_dictionary(Font=pdf_dictionary(F1=font), XObject=pictures)
        content = DecodedStreamObject()
        content.set_data(instructions.encode("cp1252"))
        page.replace_contents(content)
        page.compress_content_streams()
    return writer


def word(*paragraphs):
    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text)
    return document


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def with_paragraphs(*contents, document=None):
    document = document or word()
    for content in contents:
        document.element.body.sectPr.addprevious(parse_xml(f"<w:p {NAMESPACES}>{content}</w:p>"))
    return document


def picture(size, kind, mode="RGB", **options):
    """Noise, which does not compress."""
    noise = Image.frombytes("RGB", size, random.Random(0).randbytes(3 * size[0] * size[1]))
    return image_bytes(noise.convert(mode), kind, **options)


def image_bytes(image, kind, **options):
    buffer = io.BytesIO()
    if kind == "heic":
        import pillow_heif

        pixels = pillow_heif.from_bytes(image.mode, image.size, image.tobytes())
        pixels.save(buffer, enc_params={"preset": "ultrafast"}, **options)
    else:
        image.save(buffer, kind, **options)
    return buffer.getvalue()


def open_document(kind, body, styles=""):
    prefixes = {name: name for name in ("office", "text", "table", "style", "presentation", "form")}
    prefixes |= {"draw": "drawing"}
    names = " ".join(
        f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in prefixes.items()
    )
    content = f"""<office:document-content {names} xmlns:xlink="http://www.w3.org/1999/xlink">
        <office:automatic-styles>{styles}</office:automatic-styles>
        <office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"""
    return zipped({"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content})


def old_word(text):
    """The least that makes a Word 97 file: a header, the text, and a table that says where the text is."""
    main, table = bytearray(4096), bytearray(4096)
    struct.pack_into("<HHHHHH", main, 0, 0xA5EC, 0xC1, 0, 0x409, 0, 0x1204)
    for offset, value in {0x20: 14, 0x3E: 22, 0x98: 93, 0x4C: len(text), 0x1A6: 21}.items():
        struct.pack_into("<H", main, offset, value)
    main[2048 : 2048 + 2 * len(text)] = text.encode("utf-16-le")
    struct.pack_into("<BIIIHIH", table, 0, 2, 16, 0, len(text), 0, 2048, 0)

    def entry(name, kind, left, child, start, size):
        title = f"{name}\0".encode("utf-16-le")
        return struct.pack("<64sHBBiii36xiQ", title, len(title), kind, 1, left, -1, child, start, size)

    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x10i", 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, -2, 0, -2, 0, 0
    )
    chain = struct.pack("<18i", -3, -2, *range(3, 10), -2, *range(11, 18), -2)
    entries = entry("Root Entry", 5, -1, 1, -2, 0) + entry("WordDocument", 2, 2, -1, 2, 4096)
    entries += entry("1Table", 2, -1, -1, 10, 4096) + entry("", 0, -1, -1, 0, 0)
    return header.ljust(512, b"\xff") + chain.ljust(512, b"\xff") + entries + main + table
