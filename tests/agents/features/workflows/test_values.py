from decimal import Decimal

import pytest

from agents.features.workflows.conditions import Condition
from agents.features.workflows.values import NOTHING, Unusable, fill

SCOPE = {
    "a": {
        "number": 40,
        "money": Decimal("54.00"),
        "digits": "120",
        "word": " High ",
        "yes": True,
        "none": None,
        "day": "2027-01-31",
        "tags": ["vip", "late"],
        "rows": [{"id": 1}, {"id": 2}],
        "First name": "Ana",
        "trick": "{a.number}",
    },
    "skipped": {"data": NOTHING},
}


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("{a.number}", 40),
        (" { a.money } ", Decimal("54.00")),
        ("{a.none}", None),
        ("Pay {a.money} for {a.tags}.{a.none}", 'Pay 54.00 for ["vip", "late"].'),
        ("{a.rows.1.id}", 2),
        ("{a.rows.id}", [1, 2]),
        ("{a.First name}", "Ana"),
        ("{a.trick}", "{a.number}"),
        ("See {a.trick}", "See {a.number}"),
        (r'\{a.number} and {"json": {"b": 1}}', '{a.number} and {"json": {"b": 1}}'),
        ({"n": ["{a.number}", "{a.gone?}"], "m": "{skipped.data.x}", "k": 1}, {"n": [40], "k": 1}),
        ("Hi{a.gone?}{skipped.data.x}!", "Hi!"),
    ],
)
def test_a_reference_keeps_its_type_and_what_it_gives_stays_data(written, value):
    assert repr(fill(written, SCOPE)) == repr(value)


@pytest.mark.parametrize(
    "written", ["{a.gone}", "{a.tags.2}", "{a.word.strip}", "{a.__class__}", "{a.rows.name}"]
)
def test_a_reference_to_nothing_is_a_mistake_and_never_an_attribute(written):
    with pytest.raises(Unusable, match="has no value"):
        fill(written, SCOPE)


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("{a.number} > 9", True),
        ("{a.digits} > 99.5", True),
        ("{a.money}==54", True),
        ("{a.money} <= {a.number}", False),
        ("{a.word} = high", True),
        ('{a.word} != "High"', False),
        ("{a.digits} = 0120", False),
        ("{a.yes} = true", True),
        ("{a.yes} = no", False),
        ("{a.none} = high", False),
        ("{a.day} < 2027-02-01 08:00", True),
        ("{a.tags} contains VIP", True),
        ("{a.tags} contains vi", False),
        ("{a.word} contains ig", True),
        ("{a.gone} is empty", True),
        ("{a.number} is not empty", True),
        ("{skipped.data.x} > 1", False),
        ("{skipped.data.x} != 1", True),
    ],
)
def test_conditions(text, holds):
    assert Condition.read(text).holds(SCOPE) is holds


@pytest.mark.parametrize(
    "text",
    ["{a.gone} = 1", "{a.word} > 5", "{a.none} < 5", "{a.number} = many", "{a.yes} = 1", "{a.tags} = vip"],
)
def test_a_condition_that_cannot_be_decided_does_not_count_as_false(text):
    with pytest.raises(Unusable):
        Condition.read(text).holds(SCOPE)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("price > 5", "Write a condition as"),
        ("{a.b} >", "needs a value"),
        ("{a.b} > 1,000", "not a number"),
        ("{a.b} = x and {a.c} = y", "each condition by itself"),
    ],
)
def test_a_badly_written_condition_says_how_to_write_it(text, hint):
    with pytest.raises(ValueError, match=hint):
        Condition.read(text)
