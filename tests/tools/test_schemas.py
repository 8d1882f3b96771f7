import re
import socket

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tools.test_validation import Shaped
from tools import ToolError
from tools.plumbing import patterns
from tools.validation import validate_arguments, validator_for

pytestmark = pytest.mark.timeout(20)

WORDS = r"^(\w+\s?)*$"
SENTENCE = "The quick brown fox jumps over the lazy dog and runs far away into the woods."
HOPELESS, BAIT = "^(a|aa)+$", "a" * 80 + "!"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
DRAFT_2019 = "https://json-schema.org/draft/2019-09/schema"


def refusal(schema, value):
    try:
        validate_arguments(Shaped(a=schema), {"a": value})
    except ToolError as error:
        return str(error)
    return ""


@pytest.mark.parametrize(
    ("pattern", "fitting", "other"),
    [
        (WORDS, SENTENCE[:-1], SENTENCE),
        (r"^[\p{L} .-]+$", "Zoë 李", "R2"),
        (r"^\p{Script=Greek}\P{L}$", "λ1", "l1"),
        (r"^(?<year>\d{4})$", "2030", "30"),
        (r"^\w+$", "José", "a b"),
        (r"^(?=.*\d)(?!.*\s).{4,}\Z", "abc1", "abc1\n"),
        (r"(?i)^(?P<letter>a)(?P=letter)(?<!b)$", "Aa", "ab"),
        (r"^/users/{id}/x{e}$", "/users/{id}/x{e}", "/users/1/x"),
        (r"^[:a]{,2}\N{EURO SIGN}$", ":a€", ":a:€"),
        (r"^.{1,1000000}$", "a", ""),
    ],
)
def test_a_pattern_tells_what_fits(pattern, fitting, other):
    assert refusal({"pattern": pattern}, fitting) == ""
    assert "a: does not match" in refusal({"pattern": pattern}, other)


@settings(derandomize=True, deadline=None, max_examples=400)
@pytest.mark.filterwarnings("ignore::FutureWarning")
@given(
    st.lists(
        st.sampled_from([*"ab:.*+?|^$(){}[]-,de2", r"\w", r"\b", r"\{", "{2}", "(?=", "[:"]), max_size=7
    ),
    st.text("ab:{}[]de2é ", max_size=5),
)
def test_a_pattern_means_what_it_means_to_python(pieces, text):
    pattern = "".join(pieces)
    try:
        expected = bool(re.search(pattern, text))
    except re.error:
        with pytest.raises(patterns.Unusable):
            patterns.check(pattern)
    else:
        assert patterns.search(pattern, text, 5) is expected


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"pattern": HOPELESS}, BAIT),
        ({"$schema": DRAFT_7, "items": {"pattern": HOPELESS}}, [BAIT]),
        ({"propertyNames": {"pattern": HOPELESS}}, {BAIT: 1}),
        ({"patternProperties": {HOPELESS: {}}}, {BAIT: 1}),
        ({"additionalProperties": False, "patternProperties": {HOPELESS: {}}}, {BAIT: 1}),
        ({"unevaluatedProperties": False, "patternProperties": {HOPELESS: {}}}, {BAIT: 1}),
        (
            {"$schema": DRAFT_2019, "unevaluatedProperties": False, "patternProperties": {HOPELESS: {}}},
            {BAIT: 1},
        ),
    ],
)
def test_a_pattern_is_stopped_wherever_it_stands(settings, schema, value):
    validator_for(Shaped(a=schema).get_definition()["function"]["parameters"])
    settings.STEWARD = {"MAX_CHECK_SECONDS": 0.03}
    assert f"The pattern {HOPELESS!r} took more than 0.03 s" in refusal(schema, value)


@pytest.mark.parametrize("dialect", [{}, {"$schema": DRAFT_7}])
def test_references_that_multiply_are_stopped(settings, dialect):
    steps = {str(n): {"allOf": [{"$ref": f"#/properties/a/$defs/{n + 1}"}] * 2, **dialect} for n in range(40)}
    schema = {"$ref": "#/properties/a/$defs/0", "$defs": steps | {"40": {}}}
    validator_for(Shaped(a=schema).get_definition()["function"]["parameters"])
    settings.STEWARD = {"MAX_CHECK_SECONDS": 0.03}
    assert "The schema took more than 0.03 s" in refusal(schema, 1)


@pytest.mark.parametrize(
    "pattern",
    ["((a{999}){999}){999}", "(" * 40 + "a" + ")+" * 40, "a{99999999999}", "(" * 5000, "(?R)", "a" * 50_001],
    ids=lambda pattern: pattern[:20],
)
def test_a_pattern_that_would_fill_the_memory_is_refused(pattern):
    with pytest.raises(jsonschema.SchemaError, match="pattern"):
        validator_for({"pattern": pattern})


def test_unique_items_are_found_among_many_objects():
    many = [{"n": [number]} for number in range(10_000)]
    assert refusal({"uniqueItems": True}, [*many, 1, True, "1"]) == ""
    assert "non-unique" in refusal({"uniqueItems": True}, [{"a": 1, "b": 2}, {"b": 2.0, "a": 1}])


def test_a_part_in_another_dialect_keeps_its_rules_and_fetches_nothing():
    assert "dependency" in refusal({"$schema": DRAFT_7, "dependencies": {"x": ["y"]}}, {"x": 1})
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/schema"
        assert "not run" in refusal({"$schema": DRAFT_7, "items": {"$ref": address}}, [1])
        assert "not run" in refusal({"$dynamicRef": address}, 1)
        assert refusal({"$schema": address}, 1) == ""
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_hosts_own_use_of_jsonschema_is_unchanged():
    assert jsonschema.Draft202012Validator({"pattern": "^a$"}).is_valid("a")
    with pytest.raises(re.error):
        jsonschema.validate(
            "a",
            {"$schema": "http://json-schema.org/draft-04/schema#", "$ref": "#/x", "x": {"pattern": r"\p{L}"}},
        )
