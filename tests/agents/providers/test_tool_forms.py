import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from agents.providers import Endpoint, Request
from agents.providers.requests.bodies import build_body
from tests.agents.providers.wire import NETWORK_KINDS, QUESTION, answered, ask, made
from tests.support.model_rules import Refusal, check_parameters
from tests.support.model_server import call
from tools import Tool
from tools.testing import call_tool

TEXT, COUNT = {"type": "string"}, {"type": "integer"}
DRAFT_4 = "http://json-schema.org/draft-04/schema#"


def needing(**properties):
    return {"type": "object", "properties": properties, "required": [*properties]}


CARD, BANK = needing(by={"const": "card"}, number=TEXT), needing(by={"const": "bank"}, iban=TEXT)
TREE = {
    "type": "object",
    "properties": {"name": TEXT, "below": {"type": "array", "items": {"$ref": "#/$defs/T"}}},
}
# Each with the parameters that the model must see, and those of them that are required.
SHAPES = {
    "empty": ({}, "", ""),
    "untyped": ({"properties": {"a": TEXT, "b": True, "c": False}}, "a b", ""),
    "nullable": ({**needing(a=TEXT), "type": ["object", "null"]}, "a", "a"),
    "anyOf": ({"anyOf": [CARD, BANK, {"type": "null"}]}, "by number iban", "by"),
    "oneOf": ({"properties": {"a": TEXT}, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]}, "a b", ""),
    "allOf": ({"allOf": [needing(a=TEXT), {"oneOf": [CARD, BANK]}]}, "a by number iban", "a by"),
    "enum": ({"enum": [{"a": 1}, {"a": 2, "b": "x"}]}, "a b", "a"),
    "not": ({**needing(a=TEXT), "not": {"required": ["b"]}}, "a", "a"),
    "if": ({**needing(a=TEXT), "if": needing(a={"const": "x"}), "then": needing(b=COUNT)}, "a b", "a"),
    "$ref": (
        {"$ref": "#/definitions/a~1b", "definitions": {"a/b": CARD}, **needing(a=TEXT)},
        "by number a",
        "by number a",
    ),
    "recursive": ({"$ref": "#/$defs/T", "$defs": {"T": TREE}}, "name below", ""),
    "into a choice": (
        {"anyOf": [needing(a=TEXT, b={"$ref": "#/anyOf/0"}), needing(c={"$ref": "#"})]},
        "a b c",
        "",
    ),
    "elsewhere": (needing(a={"$ref": "other.json"}, b={"$ref": "#/nowhere"}), "a b", "a b"),
    "arrays": (needing(a={"type": "array"}, b={"anyOf": [{"type": ["array", "null"]}]}), "a b", "a b"),
    "draft 4": (
        {
            "$schema": DRAFT_4,
            **needing(
                a={"minimum": 0, "exclusiveMinimum": True}, b={"type": "array", "items": [TEXT, COUNT]}
            ),
        },
        "a b",
        "a b",
    ),
    "pattern": (needing(a={"type": "string", "pattern": r"^\p{L}+$"}), "a", "a"),
}


def defined(schema):
    return {"type": "function", "function": {"name": "pay", "description": "Pays.", "parameters": schema}}


def offered(schema, kind="openai"):
    [tool] = build_body(Endpoint(kind, "m"), Request([QUESTION], [defined(schema)]))["tools"]
    tool = tool.get("function", tool)
    return tool.get("parameters") or tool["input_schema"], tool["description"]


@pytest.mark.parametrize("kind", NETWORK_KINDS)
def test_every_kind_of_server_accepts_every_shape(server, kind):
    tools = [
        {"function": {"name": f"t{n}", "parameters": shape[0]}} for n, shape in enumerate(SHAPES.values())
    ]
    before = copy.deepcopy(tools)
    assert ask(server, "Fine.", kind, tools=tools).message["content"] == "Fine."
    assert tools == before


@pytest.mark.parametrize("kind", ["openai", "anthropic_messages", "gemini"])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_parameters_are_kept(shape, kind):
    schema, names, required = SHAPES[shape]
    form, _ = offered(schema, kind)
    assert (list(form["properties"]), form.get("required", [])) == (names.split(), required.split())


@pytest.mark.parametrize("shape", sorted(SHAPES.keys() - {"if"}))
def test_the_test_servers_refuse_these_shapes_as_they_are(shape):
    with pytest.raises(Refusal):
        check_parameters(SHAPES[shape][0], "openai")


def test_a_choice_is_told_in_words_and_enforced_on_the_call():
    class Pay(Tool):
        effect = "read"

        def get_definition(self):
            return defined({"oneOf": [CARD, BANK]})

        def execute(self, args, context):
            return args

    form, description = offered({"oneOf": [CARD, BANK]})
    assert form["properties"] == {
        "by": {"anyOf": [{"const": "card"}, {"const": "bank"}]},
        "number": TEXT,
        "iban": TEXT,
    }
    lead, _, rule = description.partition(": ")
    assert lead == "Pays.\n\nThe arguments must also match this JSON schema"
    assert json.loads(rule) == {
        "oneOf": [needing(by={"const": "card"}, number={}), needing(by={"const": "bank"}, iban={})]
    }
    assert call_tool(Pay(), {"by": "bank", "iban": "X"})["result"] == {"by": "bank", "iban": "X"}
    assert (
        call_tool(Pay(), {"by": "bank", "number": "1"})["message"] == "Invalid arguments. iban: is required."
    )


def test_earlier_drafts_keep_their_meaning():
    assert offered(SHAPES["draft 4"][0])[0]["properties"] == {
        "a": {"exclusiveMinimum": 0},
        "b": {"type": "array", "items": {}, "prefixItems": [TEXT, COUNT]},
    }


def test_gemini_reads_the_keywords_that_it_refuses():
    schema = needing(
        a={"type": ["integer", "null"], "enum": [1, 2], "description": "Size."}, b={"const": "x"}
    )
    words = 'Size. It must also match this JSON schema: {"enum": [1, 2]}'
    assert offered(schema, "gemini")[0]["properties"] == {
        "a": {"type": "integer", "nullable": True, "description": words},
        "b": {"type": "string", "enum": ["x"]},
    }


@pytest.mark.parametrize("kind", ["anthropic_messages", "openrouter"])
def test_a_name_that_claude_refuses_has_an_alias_on_the_wire_only(server, kind):
    schema = needing(**dict.fromkeys(["$filter", "filter", "page[size]", "名"], TEXT))
    form, _ = offered(schema, kind)
    assert form["required"] == list(form["properties"]) == ["filter_2", "filter", "page_size", "parameter"]
    assert form["properties"]["page_size"]["description"] == "Stands for page[size]."

    turn = call("pay", filter_2="a", filter="b", page_size="c", parameter="d")
    reply = ask(server, turn, kind, tools=[defined(schema)])
    assert made(reply) == [("pay", {"$filter": "a", "filter": "b", "page[size]": "c", "名": "d"})]
    ask(server, "Done.", kind, answered(reply.message), tools=[defined(schema)])


def test_definitions_that_multiply_stay_small():
    levels = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(40)}
    form, description = offered({"$ref": "#/$defs/d0", "$defs": levels | {"d40": needing(a=TEXT)}})
    assert (form["properties"], form["required"]) == ({"a": TEXT}, ["a"])
    assert len(json.dumps(form) + description) < 4000


VALUES = st.sampled_from(
    [TEXT, COUNT, {}, {"const": 1}, {"type": "array"}, {"$ref": "#"}, {"enum": ["x", 1]}]
)
NAMES = st.sampled_from(["a", "b", "$c"])
OBJECTS = st.fixed_dictionaries(
    {}, optional={"properties": st.dictionaries(NAMES, VALUES), "required": st.lists(NAMES, unique=True)}
)
KEYWORDS = st.sampled_from(["anyOf", "oneOf", "allOf"])
SCHEMAS = st.recursive(
    OBJECTS,
    lambda inner: st.builds(
        lambda own, key, parts: own | {key: parts}, OBJECTS, KEYWORDS, st.lists(inner, min_size=1)
    ),
    max_leaves=5,
)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(SCHEMAS, st.sampled_from(["openai", "anthropic_messages", "gemini"]))
def test_any_mix_of_choices_is_accepted_and_requires_no_more_than_the_original(schema, kind):
    check_parameters(offered(schema, kind)[0], kind)
    required = set(offered(schema)[0].get("required", ()))
    for arguments in ({}, {"a": "x"}, {"a": 1, "b": 1}, {"b": "x", "$c": []}):
        assert required <= set(arguments) or not Draft202012Validator(schema).is_valid(arguments)
