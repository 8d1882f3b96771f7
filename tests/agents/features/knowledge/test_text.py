import random

import pytest

from agents.features.knowledge.text.splitting import PASSAGE_BYTES, split
from agents.features.knowledge.text.terms import Terms


@pytest.mark.parametrize(
    ("language", "asked", "written"),
    [
        ("en", "hoodies", "Hoodie"),
        ("en", "returning", "RETURNS"),
        ("en", "ﬁle", "fi\u00adle"),
        ("fr", "expedition", "Expédition"),
        ("fr", "remboursements", "le remboursement"),
        ("de", "STRASSE", "Straße"),
        ("id", "pembayaran", "dibayar"),
        ("zh", "退款", "我们七天内退款给您"),
        ("ja", "返品", "返品は三十日以内です"),
        ("th", "คืนสินค้า", "สามารถคืนสินค้าได้"),
        ("hi", "वापसी", "सामान की वापसी"),
    ],
)
def test_another_form_of_a_word_shares_a_term_with_it(language, asked, written):
    terms = Terms(language)
    assert set(terms.of(asked)) & set(terms.of(written))
    assert not set(terms.of(asked)) & set(terms.of("zebra"))


def test_a_question_of_function_words_has_no_terms():
    assert list(Terms("en").of("Is it in the … ?")) == []


def test_passages_carry_their_headings_and_page():
    text = "[Page 1]\n# Returns\n\nIntro.\n\n## Shoes\n\nUnworn.\n\n[Page 2]\nBoxed.\n\n# Delivery\n\nSoon."
    assert list(split(text)) == [
        ("Returns", 1, "Intro."),
        ("Returns › Shoes", 1, "Unworn."),
        ("Returns › Shoes", 2, "Boxed."),
        ("Delivery", 2, "Soon."),
    ]


def test_a_long_paragraph_is_cut_between_sentences():
    sentences = [f"Rule {number} holds for every order." for number in range(200)]
    texts = [piece.text for piece in split(" ".join(sentences))]
    assert len(texts) > 3
    assert all(text.startswith("Rule") and text.endswith("order.") for text in texts)
    assert " ".join(texts) == " ".join(sentences)


def test_each_piece_of_a_table_repeats_its_header():
    header = "| Country | Price |\n|---|---|\n"
    rows = [f"| Country {number} | {number}.00 |" for number in range(300)]
    texts = [piece.text for piece in split(header + "\n".join(rows))]
    assert len(texts) > 3
    assert all(text.startswith(header) for text in texts)
    assert [row for text in texts for row in text.splitlines()[2:]] == rows


def test_a_comment_in_code_is_no_heading():
    assert list(split("```sh\n# install\npip install x\n```")) == [
        ("", None, "```sh\n# install\npip install x\n```")
    ]


@pytest.mark.parametrize("seed", range(30))
def test_every_word_of_any_text_is_in_some_passage_of_a_bounded_size(seed):
    chance, words = random.Random(seed), [f"w{number}x" for number in range(1500)]
    gaps = [" "] * 40 + [
        ". ",
        "\n",
        "\n\n",
        "\n# ",
        "\n### ",
        "\n```\n",
        " | ",
        "\n|---|\n",
        "\n---\n",
        "\n[Page 3]\n",
        "。",
    ]
    pieces = list(split("".join(word + chance.choice(gaps) for word in words)))
    whole = " ".join(piece.with_context("") for piece in pieces)
    assert [word for word in words if word not in whole] == []
    assert max(len(piece.text.encode()) for piece in pieces) <= 3 * PASSAGE_BYTES
