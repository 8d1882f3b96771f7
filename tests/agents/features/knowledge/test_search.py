"""Search by words, and what goes in as a file or as text."""

import pytest

from agents.errors import Invalid
from agents.features.knowledge import adding
from agents.features.knowledge.index import words
from agents.features.knowledge.models import Passage
from agents.principals import SITE
from agents.services.access import Actor
from tests.agents.documents import files
from tests.agents.features.knowledge.kit import hits, index, make_base, states, titles, upload, write

pytestmark = pytest.mark.postgres


def test_any_word_finds_a_passage_and_a_rare_word_counts_most(base, owner):
    for number in range(6):
        write(base, f"shirt {number}", f"This garment is a shirt, model {number}.")
    write(base, "hoodie", "A hoodie keeps you warm.")
    index()

    found = titles(owner, base, "Can I send back garments like hoodies?")
    assert (found[0], len(found)) == ("hoodie", 7)
    assert titles(owner, base, "Is it a bicycle?") == []


@pytest.mark.parametrize(
    "query", ['"return', "return OR NEAR(", "return:* & !x", "return'; --", "%s return\0", "return \ud83d"]
)
def test_a_question_is_never_syntax(policies, owner, query):
    assert titles(owner, policies, query) == ["Returns"]


def test_bases_neither_mix_nor_weigh_on_each_other(policies, owner):
    [before] = hits(owner, policies, "return")
    other = make_base("other")
    for number in range(20):
        write(other, str(number), "Return return.")
    index()

    assert hits(owner, policies, "return") == [before]


def test_common_words_alone_still_find_passages(base, owner, monkeypatch):
    monkeypatch.setattr(words, "CANDIDATES", 2)
    for number in range(5):
        write(base, str(number), "Cotton." + " Blue." * (number == 3))
    index()

    found = titles(owner, base, "blue cotton")
    assert (found[0], len(found)) == ("3", 5)


def test_a_pdf_is_found_with_its_page(base, owner):
    upload(
        base, "Shop_policy.pdf", files.saved(files.pdf("Welcome to the shop.", "Hoodies can be returned."))
    )
    index()

    [hit] = hits(owner, base, "return a hoodie")
    assert (hit.document, hit.title, hit.page, hit.text) == (
        "Shop_policy.pdf",
        "Shop policy",
        2,
        "Hoodies can be returned.",
    )


def test_a_row_of_a_long_csv_file_comes_with_the_names_of_its_columns(base, owner):
    rows = "".join(f"town{number};{number},50\r\n" for number in range(500))
    upload(base, "prices.csv", f"\ufeffTown;Price\r\n{rows}".encode())
    index()

    [hit] = hits(owner, base, "town499")
    assert "Town;Price" in hit.text
    assert "town499;499,50" in hit.text


def test_a_changed_document_is_found_as_it_was_until_it_is_found_as_it_is(policies, owner):
    write(policies, "returns", "Nothing can be exchanged.")
    assert (titles(owner, policies, "garment"), titles(owner, policies, "exchange")) == (["Returns"], [])
    index()
    assert (titles(owner, policies, "garment"), titles(owner, policies, "exchange")) == ([], ["Returns"])


def test_the_same_file_again_is_no_work(base):
    upload(base, "a.txt", b"Hello")
    index()
    assert upload(base, "a.txt", b"Hello").status == "ready"


def test_a_deleted_document_is_gone_at_once(policies, owner):
    adding.delete(Actor(SITE), policies.documents.get(key="returns"))
    assert titles(owner, policies, "return parcels") == ["Delivery"]


def test_a_file_that_cannot_be_read_fails_alone_and_leaves_its_earlier_text(base, owner):
    upload(base, "terms.pdf", files.saved(files.pdf("Vouchers never expire.")))
    index()
    upload(base, "terms.pdf", b"%PDF-1.7 cut short")
    upload(base, "logo.png", files.picture((20, 20), "PNG"))
    upload(base, "fine.txt", b"Fine.")
    index()

    assert states(base) == {"terms.pdf": "failed", "logo.png": "failed", "fine.txt": "ready"}
    assert "damaged" in base.documents.get(key="terms.pdf").error
    assert "OCR" in base.documents.get(key="logo.png").error
    assert titles(owner, base, "voucher") == ["terms"]


def test_another_language_is_indexed_beside_the_old_one_and_swapped_in(base, owner):
    write(base, "bayar", "Barang dibayar besok.")
    index()
    base.language = "id"
    base.save()

    assert (titles(owner, base, "barang"), titles(owner, base, "pembayaran")) == (["bayar"], [])
    index()
    assert titles(owner, base, "pembayaran") == ["bayar"]
    assert [(each.language, each.live) for each in base.indexes.all()] == [("id", True)]
    assert Passage.objects.count() == 1


@pytest.mark.parametrize(
    "url", ["javascript:alert(1)", "//elsewhere.example", "/\\elsewhere.example", "https://a b"]
)
def test_a_link_must_be_a_plain_address(base, url):
    with pytest.raises(Invalid, match="A link must start"):
        write(base, "a", "Text", url=url)
