import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.documents import read
from tests.agents.documents.cases import CASES
from tests.agents.documents.files import at, drawn, saved


@pytest.mark.parametrize("case", CASES)
def test_a_file_keeps_its_meaning(case):
    name, data, expected = CASES[case]()
    assert read(name, data).text == expected


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 9)), min_size=1, max_size=40, unique=True))
def test_no_layout_loses_or_repeats_a_word(places):
    words = {f"w{column}x{row}": (30 + 60 * column + row % 3 * 9, 700 - 15 * row) for column, row in places}
    text = read("a.pdf", saved(drawn("".join(at(*place, word) for word, place in words.items())))).text
    assert Counter(re.findall(r"w\dx\d", text)) == Counter(list(words))
