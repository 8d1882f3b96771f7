import pytest

from agents.engine.steps.own_words import stand_in

SCHEMA = {"properties": {"q": {"properties": {"inner": {}}}}}


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("a.example/x", "a.example/x"),
        ("a.example/x", "Read a.example/x."),
        ("a.example/x", 'Read it ("a.example/x"), please'),
        ("a.example/x", "Read [this](a.example/x)!"),
        ("a.example/x", "Not a.example/xy but\n<a.example/x>"),
        ("a.example/x", "请看：a.example/x。谢谢"),
        ("New York", "Is it warm in New York?"),
        ("C++ (2020)", "Search for C++ (2020)"),
        (["Paris", {"inner": "Rome"}], "Paris or Rome"),
        (["", None, True, 7], "Anything"),
    ],
)
def test_whole_words_count_whatever_punctuation_surrounds_them(value, message):
    assert stand_in({"q": value}, SCHEMA, ["Hello", message])


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (["s", "e", "c"], "Please check"),
        ("bank.co", "Open bank.com"),
        ("bank.co", "Open bank.co.uk"),
        ("bank.example", "Open my-bank.example"),
        ("bank.example", "Open www.bank.example"),
        ("bank.example", "Mail bob@bank.example"),
        ("b.example", "Open a.example/?next=b.example"),
        ("a.example/x", "Open a.example/x?y=1"),
        ("a.example/X", "Open a.example/x"),
        ("a.example", "Open aXexample"),
        (" ", "Two   spaces"),
        ("Hello Open", "Open it"),
        (["0", "1", "1", "0"], "Is it 0 or 1?"),
        ([{"inner": ["secret"]}], "Open it"),
        ({"secret": 1}, "Open it"),
    ],
)
def test_pieces_alterations_and_repeats_do_not_count(value, message):
    assert not stand_in({"q": value}, SCHEMA, ["Hello", message])
