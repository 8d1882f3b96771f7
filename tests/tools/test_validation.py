import datetime
import json
import socket
from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, field_validator

from tools import Tool, ToolError, tool
from tools.testing import call_tool
from tools.validation import validate_arguments


class Shaped(Tool):
    effect = "read"

    def __init__(self, **properties):
        self.properties = properties

    def get_definition(self):
        parameters = {"type": "object", "properties": self.properties, "additionalProperties": False}
        return {"type": "function", "function": {"name": "shaped", "parameters": parameters}}

    def execute(self, args, context):
        return args


class Address(BaseModel):
    city: str

    @field_validator("city")
    @classmethod
    def served(cls, city):
        if city == "Atlantis":
            raise ValueError("we do not deliver there")
        return city


@tool(effect="read")
def ship(
    count: int,
    note: str = "",
    to: Address | None = None,
    tags: list[str] = (),
    day: datetime.date | None = None,
    price: Decimal = Decimal(1),
): ...


@pytest.mark.parametrize("raw", ["", " ", "null", "{}", '""', '"{}"', None, {}])
def test_empty_arguments_are_an_empty_object(raw):
    assert validate_arguments(Shaped(), raw) == {}


def test_json_in_a_string_is_decoded_only_where_the_schema_asks_for_it():
    sent = {"count": 2.0, "note": "[1]", "to": '{"city": "Oslo"}', "tags": '["[2]"]'}
    args = validate_arguments(ship, json.dumps(json.dumps(sent)))
    assert json.dumps(args) == '{"count": 2, "note": "[1]", "to": {"city": "Oslo"}, "tags": ["[2]"]}'


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        ('{"count": 1, "note": "cu', "not valid JSON"),
        ("[1]", "must be a JSON object"),
        ("[" * 100_000, "nested"),
        ({"count": 1, "tags": "[" * 64 + "]" * 64}, "nested"),
        ({}, "count: is required"),
        ({"count": True}, "count: must be of type integer"),
        ({"count": 1, "colour": "red"}, "colour: is not a known field (known: count, "),
        ({"count": 1, "tags": ["a", 2]}, "tags[1]: must be of type string"),
        ({"count": 1, "tags": '["a"'}, "tags: must be of type array"),
        ({"count": 1, "to": {}}, "to.city: is required"),
        ({"count": 1, "to": 5}, "to: must be of type object or null"),
        ({"count": 1, "to": {"city": "Atlantis"}}, "to.city: Value error, we do not deliver there"),
        ({"count": 1, "day": "2030-02-30"}, "day: must be a valid date"),
        ('{"count": 1e999999999}', "count: the number has too many digits"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_error_says_what_is_wrong_and_where(raw, message):
    with pytest.raises(ToolError) as raised:
        validate_arguments(ship, raw)
    assert message in str(raised.value)


def test_the_error_names_every_wrong_field_and_quotes_no_value():
    shaped = Shaped(pin={"type": "string", "maxLength": 4}, at={"type": "string", "format": "date-time"})
    message = call_tool(shaped, {"pin": "hunter2", "at": "hunter2"})["message"]
    assert "pin: is too long; at: must be a valid date-time" in message
    assert "hunter2" not in message


def test_the_error_for_a_tagged_union_is_about_the_chosen_branch():
    branches = [{"properties": {"kind": {"const": kind}}, "required": [kind]} for kind in ("card", "iban")]
    message = call_tool(Shaped(pay={"oneOf": branches}), {"pay": {"kind": "iban"}})["message"]
    assert message == "Invalid arguments. pay.iban: is required."


def test_the_error_for_a_choice_does_not_ask_for_every_branch():
    either = Shaped(who={"anyOf": [{"required": ["shop", key]} for key in ("id", "email")]})
    assert call_tool(either, {"who": {}})["message"] == (
        "Invalid arguments. who.shop: is required; "
        "who: correct either (who.id: is required) or (who.email: is required)."
    )


def test_decimals_stay_exact():
    cents = Shaped(price={"type": "number", "multipleOf": 0.01})
    assert validate_arguments(cents, '{"price": 0.07}') == {"price": 0.07}
    assert validate_arguments(cents, '{"price": 12345678901234567.89}')["price"] == Decimal(
        "12345678901234567.89"
    )
    with pytest.raises(ToolError, match="multiple"):
        validate_arguments(cents, '{"price": 0.075}')


def test_a_remote_reference_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as server:
        shaped = Shaped(a={"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/schema"})
        with pytest.raises(ToolError, match="not run"):
            validate_arguments(shaped, {"a": 1})
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


values = st.recursive(
    st.none() | st.integers() | st.floats() | st.text() | st.sampled_from(["[]", '{"city": "x"}', "1.5"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("city"), inner),
    max_leaves=3,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(["count", "note", "to", "tags", "day", "price"]), values)
def test_arguments_are_refused_or_come_out_the_same_a_second_time(field, value):
    first = None
    with suppress(ToolError):
        first = validate_arguments(ship, json.dumps({"count": 1, field: value}))
    if first is not None:
        assert repr(validate_arguments(ship, first)) == repr(first)
