import random
import struct
import subprocess
import sys

import pytest

from agents.documents import Document, UnreadableFile, read
from tests.agents.documents.files import pdf, picture, refusal, saved, unzipped, word, workbook, zipped

IMAGES = {f"image/{kind}": picture((64, 48), kind) for kind in ("png", "jpeg", "gif", "webp")}
OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(100)
SAMPLES = {
    "a.pdf": saved(pdf("x" * 500)),
    "a.docx": saved(word("x" * 500)),
    "a.xlsx": saved(workbook(["x" * 500])),
}


@pytest.mark.parametrize("media_type", IMAGES)
def test_an_image_is_known_by_its_content_and_refused_if_cut_short(media_type):
    document = read("photo.JPG", IMAGES[media_type])
    assert document == Document(media_type, "")
    assert document.is_image
    assert refusal("photo.jpg", IMAGES[media_type][:20]).code == "corrupt_file"
    assert refusal("photo.jpg", IMAGES[media_type][:-40]).code == "corrupt_file"


@pytest.mark.parametrize(
    ("name", "data", "code", "words"),
    [
        ("a.pdf", b"", "empty_file", "is empty"),
        ("a.txt", b"\xef\xbb\xbf \r\n", "empty_file", "is empty"),
        ("a.docx", saved(word()), "empty_file", "is empty"),
        ("a.xlsx", saved(workbook()), "empty_file", "no values"),
        ("a.bin", random.Random(1).randbytes(4000), "unsupported_file", "binary"),
        ("a.txt", bytes(100), "unsupported_file", "binary"),
        ("a.doc", OLD_OFFICE, "unsupported_file", "old Office format"),
        ("a.xlsx", OLD_OFFICE + "EncryptedPackage".encode("utf-16-le"), "locked_file", "password"),
        ("a.pptx", zipped({"ppt/presentation.xml": ""}), "unsupported_file", "as PDF"),
        ("a.rtf", rb"{\rtf1 {\b hello", "corrupt_file", "damaged"),
        ("a.jpg", b"\0\0\0\x18ftypheic", "corrupt_file", "damaged"),
        ("a.pdf", b"<html>Please log in</html>", "wrong_extension", "not a PDF"),
        ("a.png", b"<script>1</script>", "wrong_extension", "not a PNG"),
        ("a.docx", SAMPLES["a.pdf"], "wrong_extension", "Rename it to .pdf"),
        ("a.csv", SAMPLES["a.xlsx"], "wrong_extension", "Rename it to .xlsx"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause(name, data, code, words):
    error = refusal(name, data)
    assert error.code == code
    assert words in str(error)


@pytest.mark.parametrize("name", SAMPLES)
class TestEveryContainer:
    def test_it_is_read_without_an_extension(self, name):
        assert "x" * 500 in read("download", SAMPLES[name]).text

    def test_half_a_file_is_called_damaged(self, name):
        assert refusal(name, SAMPLES[name][: len(SAMPLES[name]) // 2]).code == "corrupt_file"

    def test_unpacked_size_and_length_are_capped(self, name):
        assert "400 bytes" in str(refusal(name, SAMPLES[name], max_unpacked_bytes=400))
        assert "400 characters" in str(refusal(name, SAMPLES[name], max_chars=400))

    def test_random_damage_gives_text_or_a_refusal(self, name):
        chance, refused = random.Random(0), 0
        for _ in range(40):
            data = bytearray(SAMPLES[name])
            data[chance.randrange(len(data))] ^= 0xFF
            try:
                assert read(name, bytes(data)).text
            except UnreadableFile:
                refused += 1
        assert refused


def test_text_may_be_exactly_as_long_as_the_cap():
    assert read("a.txt", b"12345", max_chars=5).text == "12345"
    assert refusal("a.txt", b"123456", max_chars=5).code == "file_too_large"


def test_an_archive_that_understates_its_size_is_refused():
    data = bytearray(zipped({**unzipped(SAMPLES["a.docx"]), "padding": bytes(5_000_000)}))
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, 10)
    assert refusal("a.docx", bytes(data), max_unpacked_bytes=2_000_000).code == "corrupt_file"


def test_reading_text_loads_no_parser():
    code = "import sys, agents.documents as d; d.read('a.txt', b'a'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pypdf", "lxml", "openpyxl", "anydoc", "PIL", "chardet"} & set(loaded)
