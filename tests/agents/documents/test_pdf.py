import pytest
from pypdf.annotations import FreeText
from pypdf.generic import TextStringObject

from agents.documents import read
from tests.agents.documents.files import pdf, pdf_dictionary, refusal, saved


def test_pages_are_read_in_order():
    document = read("Vertrag.PDF", saved(pdf("Gebühr: 5 €", "Second")))
    assert document.media_type == "application/pdf"
    assert document.text == "[Page 1]\nGebühr: 5 €\n[Page 2]\nSecond"


def test_a_scan_is_refused_with_advice():
    error = refusal("scan.pdf", saved(pdf("", "", picture=True)))
    assert error.code == "no_text"
    assert "OCR" in str(error)


def test_pages_and_pictures_that_were_not_read_are_named():
    text = read("a.pdf", saved(pdf("Stamp", "", picture=True))).text
    assert "Stamp\n[This page also has pictures" in text
    assert "[Page 2]\n[This page has no text" in text


@pytest.mark.parametrize("algorithm", ["RC4-128", "AES-128", "AES-256"])
def test_only_a_password_to_open_the_file_keeps_it_from_being_read(algorithm):
    locked, restricted = pdf("Secret"), pdf("Public")
    locked.encrypt("open sesame", algorithm=algorithm)
    restricted.encrypt("", "owner", algorithm=algorithm)
    assert refusal("a.pdf", saved(locked)).code == "locked_file"
    assert "Public" in read("a.pdf", saved(restricted)).text


def test_form_values_comments_and_embedded_files_appear():
    writer = pdf("Application")
    field = pdf_dictionary(Subtype="/Widget", T=TextStringObject("Amount"), V=TextStringObject("1200"))
    writer.add_annotation(0, field)
    writer.add_annotation(0, FreeText(text="Too high", rect=(0, 0, 9, 9)))
    writer.add_attachment("invoice.xml", b"<a/>")
    assert read("a.pdf", saved(writer)).text.splitlines()[2:] == [
        "[Form field Amount: 1200]",
        "[Comment: Too high]",
        "[Embedded file, not read: invoice.xml]",
    ]


def test_a_small_file_with_an_enormous_page_is_refused():
    assert refusal("a.pdf", saved(pdf(" " * 11_000_000))).code == "file_too_large"
