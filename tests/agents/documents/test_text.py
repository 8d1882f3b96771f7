import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.documents import UnreadableFile, decode_text, read
from tests.agents.documents.files import refusal

WESTERN = "name;price\n“Crème brûlée” – größer;12,50 €\n"
WORLD = [WESTERN, "Договор № 5\nЦена\n", "合同第一条\n付款条件\n", "Thanks 👍\n", "a"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_unicode_comes_out_the_same_however_it_was_saved(mark, encoding, line_end):
    for text in WORLD:
        assert decode_text((mark + text.replace("\n", line_end)).encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-32-le", "utf-32-be"])
def test_utf32_is_read_with_a_mark(encoding):
    assert decode_text(f"\ufeff{WESTERN}".encode(encoding)) == WESTERN


@pytest.mark.parametrize("text", [WESTERN, "é", "Title\n————————\nnaïve", "«\xa0Été\xa0» à Noël"])
def test_windows_1252_is_read(text):
    assert decode_text(text.encode("cp1252")) == text


def test_a_line_added_by_an_older_program_does_not_garble_the_rest():
    assert decode_text("Zoë Müller\n".encode() + "René\n".encode("cp1252")) == "Zoë Müller\nRené\n"


@pytest.mark.parametrize(("text", "encoding"), [("Договор поставки", "cp1251"), ("合同第一条付款", "gbk")])
def test_another_code_page_is_refused_where_the_guess_cannot_be_named(text, encoding):
    with pytest.raises(UnreadableFile, match="Save it as UTF-8") as caught:
        decode_text(text.encode(encoding))
    assert caught.value.code == "unknown_encoding"


@pytest.mark.parametrize(
    ("text", "encoding", "name"),
    [
        ("Договор поставки", "cp1251", "Windows-1251"),
        ("合同第一条付款", "gbk", "gb18030"),
        ("id,name\n1,Łukasz Wałęsa, Gdańsk\n", "cp1250", "Windows-1250"),
        ("id,ad\n1,Şükrü Yılmaz, İğdır\n", "cp1254", "Windows-1254"),
        *[
            (text, "cp1252", "Windows-1252")
            for text in ("price\n£5\n", "1,Peña", "½ inch", "area,m²", "Giovedì")
        ],
        ("name,price\nZoë Müller,£20\nJosé Muñoz,£5\n", "cp1252", "Windows-1252"),
        ("id,name\n1,Muñoz\n2,Müller\n", "cp1252", "Windows-1252"),
        pytest.param("1,2,3\n" * 60_000 + "Договор поставки", "cp1251", "Windows-1251", id="late"),
    ],
)
def test_a_guessed_encoding_is_named(text, encoding, name):
    note, _, content = read("a.csv", text.encode(encoding)).text.partition("\n")
    assert content == text
    assert f"read as {name}, which is a guess" in note


@pytest.mark.parametrize(
    "text", ["BMW,3\n", "MZ,Mozambique\n", "\x1b[31mred\x1b[0m", "x ~{abcd~} y", "a\n\n\n\nb"]
)
def test_text_that_resembles_something_else_stays_as_written(text):
    assert read("a.txt", text.encode()).text == text


@pytest.mark.parametrize(
    "text", ["an ordinary line of plain English text\n\0", "Zoë\0\0\0\0\0\0Köln\0\0\0\0"]
)
def test_nul_padding_is_not_taken_for_utf16_or_binary(text):
    assert decode_text(text.encode()) == text.replace("\0", " ")


def test_a_cut_utf16_file_is_called_damaged():
    assert refusal("a.txt", "hello".encode("utf-16")[:-1]).code == "corrupt_file"


@pytest.mark.parametrize(
    ("name", "media_type"),
    [
        ("Übersicht 一覧.CSV", "text/csv"),
        ("a.tsv", "text/tab-separated-values"),
        ("a.Json", "application/json"),
        ("notes.v2.md", "text/markdown"),
        ("pdf", "text/plain"),
        ("page.html", "text/plain"),
        ("drawing.svg", "text/plain"),
    ],
)
def test_text_is_typed_by_its_extension_and_never_as_markup(name, media_type):
    document = read(name, WESTERN.encode())
    assert (document.media_type, document.text, document.is_image) == (media_type, WESTERN, False)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.binary(max_size=60))
def test_any_bytes_give_storable_text_or_a_refusal(data):
    try:
        text = decode_text(data)
    except UnreadableFile:
        return
    assert b"\0" not in text.encode()
    assert "\r" not in text
