import json
import re

import pytest

from agents.providers import Request, build_body
from tests.agents.providers.wire import (
    QUESTION,
    answered,
    ask,
    chunk,
    document,
    endpoint,
    failure,
    fragment,
    made,
    stream,
    tool,
)
from tests.support.model_server import call, fail
from tools import Tool
from tools.validation import validate_arguments

A, B = '{"q": "a"}', '{"q": "b"}'
ONE = [("find", {"q": "a"})]
TWO = [*ONE, ("find", {"q": "b"})]

SAMPLES = {
    "no index": ([fragment("find", A[:4], id="x"), fragment(None, A[4:]), fragment("find", B, id="y")], TWO),
    "every call at index 0": (
        [
            fragment("find", A, index=0, id="x"),
            fragment("find", "", index=0, id="y"),
            fragment(None, B, index=0),
        ],
        TWO,
    ),
    "every call at index 0, ids empty": (
        [fragment("find", A, index=0, id=""), fragment("find", B, index=0, id="")],
        TWO,
    ),
    "every call at index 0, one id": (
        [fragment("find", A, index=0, id="0"), fragment("find", B, index=0, id="0")],
        TWO,
    ),
    "two tools with no index or id": ([fragment("now", ""), fragment("find", A)], [("now", {}), *ONE]),
    "first index 1": ([fragment("find", "", index=1, id="x"), fragment(None, A, index=1)], ONE),
    "first index -1": ([fragment("find", "", index=-1, id="x"), fragment(None, A, index=-1)], ONE),
    "index changes midway": ([fragment("find", A[:4], index=0, id="x"), fragment(None, A[4:], index=1)], ONE),
    "interleaved by index": (
        [
            fragment("find", "", index=0, id="x"),
            fragment("find", "", index=1, id="y"),
            fragment(None, B, index=1),
            fragment(None, A, index=0),
        ],
        TWO,
    ),
    "interleaved by id": (
        [
            fragment("find", "", id="x"),
            fragment("find", "", id="y"),
            fragment(None, A, id="x"),
            fragment(None, B, id="y"),
        ],
        TWO,
    ),
    "a new id on each fragment": (
        [
            fragment("find", "", index=0, id="x"),
            fragment("", A[:4], index=0, id="y"),
            fragment(None, A[4:], id="z"),
        ],
        ONE,
    ),
    "a new id and the name on each": (
        [fragment("find", A[:4], index=0, id="x"), fragment("find", A[4:], index=0, id="y")],
        ONE,
    ),
    "id and name repeated": ([fragment("find", piece, index=0, id="x") for piece in ("", *A, "")], ONE),
    "a nested object opens a fragment": (
        [fragment("find", piece, index=0, id="x") for piece in ('{"q":', '{"q":1}', "}")],
        [("find", {"q": {"q": 1}})],
    ),
    "the name comes late": ([fragment(None, A, index=0, id="x"), fragment("find", "", index=0)], ONE),
    "the name comes in pieces": ([fragment("fi", "", index=0, id="x"), fragment("nd", A, index=0)], ONE),
    "a stray nameless fragment": (
        [fragment("find", A, index=0, id="x"), fragment(None, "", index=1, id="y")],
        ONE,
    ),
    "arguments repeated at the end": (
        [
            fragment("find", A[:4], index=0, id="x"),
            fragment(None, A[4:], index=0),
            fragment(None, A, index=0),
        ],
        ONE,
    ),
    "the whole call repeated": ([fragment("find", A, index=0, id="x")] * 2, ONE),
    "each piece holds all so far": ([fragment("find", A[:end], index=0, id="x") for end in (3, 6, 99)], ONE),
    "a placeholder first": ([fragment("find", "{}", index=0, id="x"), fragment(None, A, index=0)], ONE),
    "a placeholder last": ([fragment("find", A, index=0, id="x"), fragment(None, "{}", index=0)], ONE),
    "arguments empty": ([fragment("now", "", id="x")], [("now", {})]),
    "arguments null": ([fragment("now", None, id="x")], [("now", {})]),
    "arguments an object": ([fragment("find", {"q": "a"}, id="x")], ONE),
    "arguments encoded twice": ([fragment("find", json.dumps(A), id="x")], ONE),
    "the old function_call": (
        [chunk(function_call={"name": "find"}), chunk(function_call={"arguments": A})],
        ONE,
    ),
    "a closing message repeats the call": (
        [
            fragment("find", A, id="x"),
            {
                "choices": [
                    {"message": {"tool_calls": [{"id": "x", "function": {"name": "find", "arguments": A}}]}}
                ]
            },
        ],
        ONE,
    ),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_fragments_become_calls_that_can_be_sent_back(server, name):
    events, expected = SAMPLES[name]
    reply = ask(server, stream(*events))
    assert made(reply) == expected
    assert len({each["id"] for each in reply.message["tool_calls"]} - {""}) == len(expected)
    assert ask(server, "Fine.", messages=answered(reply.message)).message["content"] == "Fine."
    assert {each["type"] for each in server.requests[1]["messages"][1]["tool_calls"]} == {"function"}


def test_a_whole_reply_may_spread_equal_calls_over_choices(server):
    choice = {
        "message": {"tool_calls": [{"id": "null", "function": {"name": "now"}}]},
        "finish_reason": "tool_calls",
    }
    reply = ask(server, document({"choices": [choice, choice]}), stream=False)
    assert made(reply) == [("now", {})] * 2
    assert all(re.fullmatch("[A-Za-z0-9]{9}", each["id"]) for each in reply.message["tool_calls"])


def test_own_ids_go_back_untouched_until_they_collide_and_foreign_ids_never(server):
    message = ask(server, stream(fragment("now", "", id="functions.now:0"))).message

    def ids(kind):
        body = build_body(endpoint(server, kind), Request(answered(message) * 2))
        return [each["tool_call_id"] for each in body["messages"] if each["role"] == "tool"]

    own, recurring = ids("compatible")
    assert own == "functions.now:0"
    assert all(re.fullmatch("[A-Za-z0-9]{9}", key) for key in (recurring, *ids("mistral")))


def test_numbers_in_object_arguments_stay_exact(server):
    event = json.dumps(fragment("find", {"q": 1}, id="x")).replace('"q": 1', '"q": 0.12345678901234567890123')
    assert "0.12345678901234567890123" in ask(server, stream(event)).message["tool_calls"][0]["arguments"]


def test_invalid_arguments_are_kept_as_written_but_replayed_as_an_object(server):
    message = ask(server, call("find", "{'q': 'a'")).message
    assert message["tool_calls"][0]["arguments"] == "{'q': 'a'"
    ask(server, "Sorry.", messages=answered(message))
    assert server.requests[1]["messages"][1]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_a_list_sent_as_a_string_is_decoded_only_where_the_schema_asks(server):
    definition = tool("tag", names={"$ref": "#/$defs/Names"}, note={"type": "string"})
    definition["function"]["parameters"]["$defs"] = {"Names": {"type": "array", "items": {"type": "string"}}}

    class Tag(Tool):
        effect = "read"

        def get_definition(self):
            return definition

        def execute(self, args, context):
            return args

    reply = ask(server, call("tag", names='["a"]', note='["b"]'), tools=[definition])
    assert "$" not in json.dumps(server.requests[0]["tools"])
    arguments = reply.message["tool_calls"][0]["arguments"]
    assert validate_arguments(Tag(), arguments) == {"names": ["a"], "note": '["b"]'}


def test_a_garbled_name_is_reported_as_written_and_replayed_in_a_valid_form(server):
    message = ask(server, call("find<|channel|>commentary", q="a")).message
    assert message["tool_calls"][0]["name"] == "find<|channel|>commentary"
    assert ask(server, "Oh.", messages=answered(message)).message["content"] == "Oh."


def test_a_call_written_as_text_stays_text(server):
    text = '<tool_call>{"name": "now", "arguments": {}}</tool_call>'
    assert ask(server, text, messages=[QUESTION]).message == {
        "role": "assistant",
        "content": text,
        "origin": "compatible//test-model",
    }


@pytest.mark.parametrize(
    "turn",
    [
        fail(
            400,
            {"error": {"code": "tool_use_failed", "failed_generation": "your daily quota, context length"}},
        ),
        stream(fragment(None, A, index=0, id="x")),
        stream(finish="MALFORMED_FUNCTION_CALL"),
    ],
)
def test_a_call_that_the_model_botched_is_worth_two_more_tries(server, turn):
    error = failure(server, turn)
    assert (error.code, error.retries, error.billable) == ("bad_tool_call", 2, True)
