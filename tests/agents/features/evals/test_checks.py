from decimal import Decimal

import pytest
from django.core.exceptions import ValidationError

from agents.features.evals.checks import fits, mechanical_checks
from agents.features.evals.models import EvalCase, EvalResult
from agents.features.evals.report import Share


def outcomes(answer="", made=(), **expected):
    result = EvalResult(expected=EvalCase(**expected).as_data(), answer=answer, calls=list(made))
    return [check["passed"] for check in mechanical_checks(result)]


@pytest.mark.parametrize(
    ("expected", "actual", "same"),
    [
        ({"a": 1}, {"a": 1.0, "b": 2}, True),
        ({"a": 1001}, {"a": "1001"}, True),
        ({"a": 0.1}, {"a": Decimal("0.10")}, True),
        ({"a": {"b": [1]}}, {"a": {"b": [1], "c": 2}}, True),
        ({"a": "007"}, {"a": "7"}, False),
        ({"a": 1}, {"a": True}, False),
        ({"a": 1}, {"a": "sNaN"}, False),
        ({"a": None}, {}, False),
        ({"a": [1]}, {"a": [1, 2]}, False),
        ({"a": "L"}, {"a": "XL"}, False),
        ({}, "{not json", False),
    ],
)
def test_arguments_are_compared_by_value(expected, actual, same):
    assert fits(expected, actual) is same


def test_phrases_ignore_capitals_and_spacing():
    found = outcomes("In  the\nSTRASSE", contains=["the straße", "lane"], omits=["in THE", "lane"])
    assert found == [True, False, False, True]


def test_a_pattern_that_would_backtrack_for_ever_is_answered():
    assert outcomes("a" * 5000 + "!", matches="^(a+)+$") == [False]
    assert outcomes("Within 14 days.", matches=r"(?i)within \d+") == [True]


def test_a_schema_is_checked_against_the_json_in_the_answer():
    schema = {"type": "object", "required": ["n"]}
    answers = ['```json\n{"n": 1}\n```', "{}", "No."]
    assert [outcomes(answer, schema=schema) for answer in answers] == [[True], [False], [False]]
    assert outcomes("{}", schema={"$ref": "#/nowhere"}) == [False]


def test_each_expected_call_needs_a_call_of_its_own():
    calls = [{"tool": "t"}, {"tool": "t", "arguments": {"a": 1}}]
    assert outcomes(made=[{"tool": "t", "meets": [0, 1]}], calls=calls) == [True, False]
    assert (
        outcomes(made=[{"tool": "t", "meets": [0, 1]}, {"tool": "t", "meets": [0]}], calls=calls)
        == [True] * 2
    )


def test_a_rate_is_never_rounded_to_all_or_none():
    assert [str(Share(count, 1000))[-5:] for count in (999, 1)] == ["(99%)", " (1%)"]


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"matches": "(a"}, "unclosed group"),
        ({"matches": "(?=a)"}, "look-around"),
        ({"schema": {"type": "word"}}, "not a valid JSON schema"),
        ({"contains": [42]}, "in quotes"),
        ({"calls": [{"tool": "t", "args": {}}]}, "Each call"),
        ({"calls": [{"tool": "t"}], "no_tool": True}, "both a call and no call"),
        ({"no_tool": True, "history": [{"role": "system", "content": "x"}]}, "Each earlier message"),
        ({"no_tool": True, "message": " "}, "Give a message"),
        ({}, "at least one expectation"),
    ],
)
def test_a_bad_case_is_refused(db, fields, complaint):
    with pytest.raises(ValidationError, match=complaint):
        EvalCase(**{"agent": "helper", "name": "case", "message": "Hi", **fields}).full_clean()


@pytest.mark.slow
def test_a_pattern_that_takes_too_long_fails_its_check_and_says_so(settings):
    settings.STEWARD = {"MAX_CHECK_SECONDS": 0.1}
    answer = "".join(f"{number:b}" for number in range(40_000))
    result = EvalResult(
        expected=EvalCase(matches="1([01]{200}){200}[^01]").as_data(), answer=answer, calls=[]
    )
    [found] = mechanical_checks(result)
    assert (found["passed"], "too long" in found["detail"]) == (False, True)
