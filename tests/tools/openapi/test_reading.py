import pytest

from tests.tools.openapi.conftest import DEPOT
from tools.openapi.errors import Refused
from tools.openapi.reading import MAX_BYTES, parse

BOMB = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_a_document_reads_the_same_as_windows_saves_it(depot, encoding):
    assert parse(DEPOT.read_text().replace("\n", "\r\n").encode(encoding)) == depot


def test_yaml_means_what_json_would():
    text = b"swagger: 2.0\nx: &x {200: [NO, on, 010, 1:30, 2024-01-01, 1e3, '1', true, ~], a: 1}"
    text += b"\ny: {<<: *x, a: 2}"
    assert parse(text)["y"] == {
        "200": ["NO", "on", "010", "1:30", "2024-01-01", 1000, "1", True, None],
        "a": 2,
    }


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not an OpenAPI document"),
        (b"<!doctype html>", "This is a web page"),
        (b"openapi: 4.0.0", "This is OpenAPI 4.0.0"),
        (b"openapi: caf\xe9", "Save it as UTF-8"),
        (b'{"openapi": "3.0.0",}', "not valid JSON.*line 1"),
        (b"openapi: 3.0.0\n\tpaths: [", r"not valid YAML on line 2.* begins '\\tpaths"),
        (b"a: 1\n---\nb: 2", "several YAML documents"),
        (b'{"paths": 1, "paths": 2}', "“paths” is given twice"),
        (b"a: &a [*a]", "alias must come after"),
        pytest.param(BOMB.encode(), "too many values", id="aliases"),
        pytest.param(b"[" * 100_000, "nested more than 100|nesting depth", id="deep YAML"),
        pytest.param(b'{"a":' * 200 + b"1" + b"}" * 200, "nested more than 100", id="deep JSON"),
    ],
)
def test_what_cannot_be_read_says_why(data, message):
    with pytest.raises(Refused, match=message):
        parse(data)


def test_size_is_limited():
    with pytest.raises(Refused, match="larger than 30 MB"):
        parse(bytes(MAX_BYTES + 1))
