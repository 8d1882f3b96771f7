"""Builds the files that these tests read."""

import io
import zipfile

import docx
import openpyxl
import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from agents.documents import UnreadableFile, read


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
    writer = PdfWriter()
    for text in pages:
        page = writer.add_blank_page(600, 800)
        font = pdf_dictionary(
            Type="/Font", Subtype="/Type1", BaseFont="/Helvetica", Encoding="/WinAnsiEncoding"
        )
        pictures = pdf_dictionary(Im1=pdf_dictionary(Subtype="/Image")) if picture else pdf_dictionary()
        page[NameObject("/Resources")] = pdf_dictionary(Font=pdf_dictionary(F1=font), XObject=pictures)
        content = DecodedStreamObject()
        content.set_data(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode("cp1252"))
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
