from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tools import ToolContext
from tools.builtin.calculate import OPERATIONS, Calculate
from tools.execution import render
from tools.plumbing import jsontext
from tools.testing import call_tool


def calculate(operation, a, b):
    return call_tool(Calculate, f'{{"operation": "{operation}", "a": {a}, "b": {b}}}')


def test_it_is_registered_and_shows_its_working(db):
    payload = call_tool("calculate", {"operation": "add", "a": 367500, "b": 350000})
    assert payload == {"status": "success", "result": 717500, "expression": "367500 + 350000 = 717500"}


@pytest.mark.parametrize(
    ("operation", "a", "b", "result"),
    [
        ("add", "0.1", "0.2", "0.3"),
        ("multiply", "2450000", "0.15", "367500"),
        ("add", "7.175e5", "0.0", "717500"),
        ("subtract", "12345678901234567890.5", "1", "12345678901234567889.5"),
        ("multiply", "9" * 20, "9" * 20, str(int("9" * 20) ** 2)),
        ("multiply", "-1", "0.0", "0"),
        ("divide", "2", "3", "0.6666666666666666666666666667"),
        ("divide", "1e30", "3", "3" * 30 + "." + "3" * 10),
        ("modulo", "-7", "3", "-1"),
        ("modulo", "7.5", "-2", "1.5"),
        ("power", "2", "200", str(2**200)),
        ("power", "-2", "-3.0", "-0.125"),
        ("power", "9", "0.5", "3"),
        ("power", "0", "0", "1"),
        ("power", "1", "1e900", "1"),
    ],
)
def test_results_are_exact_json_numbers(operation, a, b, result):
    assert f'"result": {result},' in render(calculate(operation, a, b))


@pytest.mark.parametrize(
    ("operation", "a", "b", "message"),
    [
        ("divide", "1", "0", "zero"),
        ("modulo", "1", "0.0", "zero"),
        ("power", "0", "-1", "zero"),
        ("power", "-8", "0.5", "complex"),
        ("power", "9", "999999999999", "too large"),
        ("power", "1.00000000000000000001", "1e20", "exponent is too large"),
        ("power", "0.1", "999999999999", "close to zero"),
        ("add", "1e999999999", "1", "digits"),
        ("add", "1e2000", "1", "digits"),
        ("add", "NaN", "1", "a: must be of type number"),
        ("root", "1", "1", "operation"),
    ],
)
def test_what_cannot_be_computed_is_an_error(operation, a, b, message):
    payload = calculate(operation, a, b)
    assert payload["status"] == "error"
    assert message in payload["message"]


@pytest.mark.parametrize("wrong", [{"operation": "root"}, {"a": True}, {"b": None}, {"a": float("inf")}])
def test_execute_gives_the_error_status_when_called_directly(wrong):
    args = {"operation": "add", "a": 1, "b": 2} | wrong
    assert Calculate().execute(args, ToolContext(None))["status"] == "error"


numbers = st.builds(lambda m, e: Decimal(f"{m}e{e}"), st.integers(), st.integers(-1100, 1100)) | st.floats()


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(list(OPERATIONS)), numbers, numbers)
def test_any_numbers_give_a_short_answer_or_an_error(operation, a, b):
    payload = Calculate().execute({"operation": operation, "a": a, "b": b}, ToolContext(None))
    assert len(jsontext.dumps(payload)) < 10_000
    assert payload["status"] == "error" or payload["result"] is not None
