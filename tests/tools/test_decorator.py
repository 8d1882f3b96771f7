import datetime
import enum
import subprocess
import sys
from decimal import Decimal
from typing import Annotated, Literal

import pytest
from django.core.exceptions import ImproperlyConfigured
from pydantic import BaseModel, Field

from tools import Tool, ToolContext, tool
from tools.testing import call_tool


class Speed(enum.Enum):
    SLOW = "slow"
    FAST = "fast"


class Line(BaseModel):
    title: str
    price: Decimal = Field(gt=0)


class Node(BaseModel):
    children: list["Node"]


@tool(effect="read")
def quote(
    context: ToolContext,
    lines: list[Line],
    day: datetime.date,
    speed: Speed,
    currency: Literal["EUR", "USD"],
    copies: Annotated[int, Field(ge=1, le=9)],
) -> dict:
    """Quote a price.

    Not an order.

    Args:
        day: When to
            deliver.
    """
    types = [type(value).__name__ for value in (context, lines[0], lines[0].price, day, speed)]
    return {"types": types, "total": sum(line.price for line in lines) * copies}


QUOTE = {
    "lines": [{"title": "a", "price": 0.1}, {"title": "b", "price": "0.2"}],
    "day": "2030-01-31",
    "speed": "fast",
    "currency": "EUR",
    "copies": 1,
}


def test_hints_and_docstring_become_a_strict_schema_without_references():
    function = quote.get_definition()["function"]
    properties = function["parameters"]["properties"]
    assert (function["name"], function["strict"]) == ("quote", True)
    assert function["description"] == "Quote a price.\n\nNot an order."
    assert function["parameters"]["required"] == list(QUOTE)
    assert properties["day"] == {"type": "string", "format": "date", "description": "When to deliver."}
    assert properties["speed"] == {"type": "string", "enum": ["slow", "fast"]}
    assert properties["copies"] == {"type": "integer", "minimum": 1, "maximum": 9}
    assert properties["lines"]["items"]["properties"]["title"] == {"type": "string"}
    assert properties["lines"]["items"]["additionalProperties"] is False
    assert "$ref" not in str(function)


def test_the_function_gets_typed_values():
    assert call_tool(quote, QUOTE)["result"] == {
        "types": ["ToolContext", "Line", "Decimal", "date", "Speed"],
        "total": Decimal("0.3"),
    }


def test_defaults_apply_and_any_parameter_name_works():
    @tool(effect="read", name="other", label="Another")
    def sample(schema: str, model_config: int = 3, _limit: int = Field(5, le=10)):
        return [schema, model_config, _limit]

    assert isinstance(sample, Tool)
    assert (sample.name, sample.label) == ("other", "Another")
    assert "strict" not in sample.get_definition()["function"]
    assert call_tool(sample, {"schema": "s"})["result"] == ["s", 3, 5]
    assert "_limit" in call_tool(sample, {"schema": "s", "_limit": 11})["message"]
    assert sample("x", 1, 2) == ["x", 1, 2]


@pytest.mark.parametrize("hint", [dict[str, int], list, set[int], tuple[int, str], Node])
def test_a_schema_that_strict_mode_refuses_is_not_marked_strict(hint):
    @tool(effect="read")
    def sample(value: hint): ...

    assert "strict" not in sample.get_definition()["function"]


def test_a_model_that_contains_itself_is_validated_at_every_depth():
    @tool(effect="read")
    def count(tree: Node):
        return len(tree.children[0].children)

    assert call_tool(count, {"tree": {"children": [{"children": '[{"children": []}]'}]}})["result"] == 1
    assert "tree.children[0].children" in call_tool(count, {"tree": {"children": [{}]}})["message"]


def test_an_approval_rule_sees_what_the_function_will_get():
    @tool(effect="external", approval=lambda args: "staff" if args["amount"] > 100 else "none")
    def refund(amount: Decimal = Decimal(500)): ...

    levels = [refund.approval_for(args) for args in ({"amount": 5}, {"amount": "150.00"}, {})]
    assert levels == ["none", "staff", "staff"]


def test_an_approval_rule_that_returns_nothing_needs_staff():
    @tool(effect="write", approval=lambda args: None)
    def sample(): ...

    assert sample.approval_for({}) == "staff"


@pytest.mark.parametrize("decorator", [tool, tool(), tool(effect="readonly")])
def test_a_missing_or_wrong_effect_is_refused(decorator):
    def sample(): ...

    with pytest.raises(ImproperlyConfigured, match=r'sample .* effect="read"'):
        decorator(sample)


def untyped(value): ...
def starred(*value: int): ...
def unknown_type(value: subprocess.Popen): ...


@pytest.mark.parametrize("function", [untyped, starred, unknown_type])
def test_a_signature_without_a_schema_is_refused(function):
    with pytest.raises(ImproperlyConfigured, match=function.__name__):
        tool(effect="read")(function)


def test_a_tool_can_be_defined_before_django_is_set_up():
    code = "from tools import Tool, ToolContext, ToolError, tool; print(tool(effect='read')(lambda: 1)())"
    assert subprocess.check_output([sys.executable, "-c", code], env={}, text=True) == "1\n"
