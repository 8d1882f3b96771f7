"""Anthropic's Messages format, one request at a time."""

import base64
import copy
import json
import typing
from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field

from agents.providers import Endpoint, Request, Usage, build_body, complete, list_models
from tests.agents.providers.wire import (
    QUESTION,
    TOOLS,
    answered,
    ask,
    document,
    endpoint,
    failure,
    made,
    tool,
)
from tests.support import claude_rules, model_rules
from tests.support.claude_turns import error, events
from tests.support.model_server import call, calls, fail, raw, say

KIND = "anthropic_messages"
SYSTEM = {"role": "system", "content": "Be brief."}
MARK = {"type": "ephemeral"}
OPEN = {"type": "object"}
PNG = {"media_type": "image/png", "data": base64.b64encode(b"\x89PNG....").decode()}
START = {
    "type": "message_start",
    "message": {"content": [], "usage": {"input_tokens": 9, "output_tokens": 1}},
}
HALF = {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Half"}}


def sent(server, messages=(QUESTION,), settings=None, kind=KIND, **request):
    """The body of a request that the server accepted."""
    server.script("Yes.")
    complete(endpoint(server, kind, **settings or {}), Request(messages, **request))
    return server.requests[-1]


def types_in(body):
    return [[block["type"] for block in message["content"]] for message in body["messages"]]


def whole(*content, stop_reason="end_turn", **more):
    return document({"type": "message", "content": content, "stop_reason": stop_reason, **more})


@pytest.mark.parametrize("streamed", [True, False])
def test_the_official_sdk_reads_the_test_server_as_steward_does(server, streamed):
    import anthropic

    turn = calls(say("Let me see."), call("find", q="é"), call("now"), reasoning="Hm.", usage=(90, 7, 20, 60))
    ours = ask(server, turn, KIND, stream=streamed)
    body = {name: value for name, value in server.requests[0].items() if name != "stream"}
    server.script(turn)
    options = {"api_key": "k", "timeout": 10, "_strict_response_validation": True}
    with anthropic.Anthropic(base_url=server.url.removesuffix("/v1"), **options) as client:
        if streamed:
            with client.messages.stream(**body) as stream:
                theirs = stream.get_final_message()
        else:
            theirs = client.messages.create(**body)

    thought, text, *uses = theirs.content
    assert (ours.message["reasoning"], ours.message["content"]) == (thought.thinking, text.text)
    assert ours.message["native"]["blocks"][0]["signature"] == thought.signature
    assert made(ours) == [(use.name, use.input) for use in uses]
    assert (ours.usage, theirs.usage.input_tokens) == (Usage(90, 7, 20, cache_writes=60), 10)
    for name in ("anthropic-version", "Authorization"):
        ask(server, "Hi", KIND, api_key="k")
        assert server.headers[-1][name] == server.headers[1][name]


def test_the_smallest_request(server):
    assert sent(server) == {
        "model": "test-model",
        "stream": True,
        "max_tokens": 32_000,
        "messages": [{"role": "user", "content": [{"type": "text", "text": "Hello"}]}],
    }


def test_images_come_before_the_question_and_results_are_one_message(server):
    asked = ask(server, calls(call("find", q="a"), call("now")), KIND).message
    _, _, first, second = answered(asked)
    failed = {**second, "content": '{"status": "error", "message": "No."}'}
    body = sent(server, [{**QUESTION, "images": [PNG]}, asked, first, failed, QUESTION], tools=TOOLS)

    assert types_in(body) == [["image", "text"], ["tool_use"] * 2, ["tool_result"] * 2, ["text"]]
    assert body["messages"][0]["content"][0]["source"] == {"type": "base64", **PNG}
    assert [result.get("is_error") for result in body["messages"][2]["content"]] == [None, True]


def test_parameters_may_have_their_chat_completions_names(server):
    given = {"max_completion_tokens": 900, "reasoning_effort": "low", "stop": "END", "system": "Other."}
    given |= {"tool_choice": "required", "parallel_tool_calls": False}
    body = sent(server, [SYSTEM, QUESTION], {"parameters": given, "max_output_tokens": 50}, tools=TOOLS)

    assert (body["max_tokens"], body["stop_sequences"]) == (900, ["END"])
    assert (body["output_config"], body["system"][0]["text"]) == ({"effort": "low"}, "Be brief.")
    assert body["tool_choice"] == {"type": "any", "disable_parallel_tool_use": True}


@pytest.mark.parametrize(
    ("budget", "cap", "expected"),
    [(5000, None, (5000, 32_000)), (40_000, None, (40_000, 44_096)), (9000, 8000, (4000, 8000)),
     (9000, 2000, (None, 2000)), (1024, 2000, (1024, 2000))],
)  # fmt: skip
def test_a_thinking_budget_fits_below_the_cap(server, budget, cap, expected):
    parameters = {"thinking": {"type": "enabled", "budget_tokens": budget}}
    body = sent(server, settings={"parameters": parameters, "max_output_tokens": cap})
    assert (body.get("thinking", {}).get("budget_tokens"), body["max_tokens"]) == expected


def signed_in_order(body):
    def thought(text):
        return {
            "type": "thinking",
            "thinking": text,
            "signature": claude_rules.sign(body, body["messages"], text),
        }

    hidden = {"type": "redacted_thinking", "data": thought("")["signature"]}
    use = {"type": "tool_use", "id": "toolu_1", "name": "find", "input": {"q": "a"}}
    words = [{"type": "text", "text": text} for text in ("One.", "\n\n", "Two.")]
    return [thought(" A\n"), words[0], hidden, words[1], thought(""), words[2], use]


def test_thinking_goes_back_whole_and_in_order(server):
    reply = ask(server, lambda body: whole(*signed_in_order(body), stop_reason="tool_use"), KIND)
    assert reply.message["content"].split() == ["One.", "Two."]

    replayed = sent(server, answered(reply.message), tools=TOOLS)["messages"][1]["content"]
    assert replayed == [block for block in signed_in_order(server.requests[0]) if block.get("text") != "\n\n"]


@pytest.mark.parametrize(
    "change",
    [
        {"messages": [{**SYSTEM, "content": "Be long."}, QUESTION]},
        {"messages": [SYSTEM, {**QUESTION, "content": "Edited"}]},
        {"messages": [SYSTEM, {**QUESTION, "images": [PNG]}]},
        {"tools": TOOLS[:1]},
        {"settings": {"model": "another"}},
        {"settings": {"provider": "another"}},
        {"reply": {"content": "Not what it said."}},
    ],
    ids=str,
)
def test_thinking_stays_out_once_anything_before_it_has_changed(server, change):
    turn = calls(say("Looking."), call("now"), reasoning="Hm.")
    reply = ask(server, turn, KIND, [SYSTEM, QUESTION]).message

    def replayed(messages=(SYSTEM, QUESTION), tools=TOOLS, settings=None, reply=reply):
        return types_in(sent(server, [*messages, *answered(reply)[1:]], settings, tools=tools))[1]

    assert replayed() == ["thinking", "text", "tool_use"]
    assert replayed(**change | {"reply": reply | change.get("reply", {})}) == ["text", "tool_use"]


def test_fractions_in_tools_and_arguments_do_not_cost_the_thinking(server):
    tools = [tool("pay", amount={"type": "number", "minimum": Decimal("0.10")})]
    history = [QUESTION]
    for _ in range(2):
        reply = ask(server, calls(call("pay", '{"amount": 54.10}'), reasoning="Hm."), KIND, history, tools)
        history += answered(reply.message)[1:]
    assert reply.message["tool_calls"][0]["arguments"] == '{"amount": 54.10}'
    assert types_in(sent(server, history, tools=tools))[1::2] == [["thinking", "tool_use"]] * 2


@pytest.mark.parametrize(
    "thought", [{"thinking": "Hm.", "signature": ""}, {"thinking": "\x00", "signature": "s"}]
)
def test_thinking_that_could_not_go_back_as_it_came_is_not_kept(server, thought):
    reply = ask(server, whole({"type": "thinking", **thought}, {"type": "text", "text": "Yes."}), KIND)
    assert "native" not in reply.message


def marks(body):
    system = [{"content": body["system"]}] if "system" in body else []
    contents = [message["content"] for message in (*system, *body["messages"])]
    return [(isinstance(blocks, list) and blocks[-1].get("cache_control")) or None for blocks in contents]


@pytest.mark.parametrize(("kind", "model"), [(KIND, "any"), ("openrouter", "anthropic/claude-sonnet-5")])
def test_what_will_be_sent_again_is_marked_for_the_cache(server, kind, model):
    def marked(messages, parameters=None, **request):
        body = sent(server, messages, {"model": model, "parameters": parameters or {}}, kind, **request)
        assert "cache_control" not in body
        return marks(body)

    loop = [SYSTEM, {**QUESTION, "images": [PNG]}]
    assert marked(loop) == [MARK, None]
    assert marked(loop, tools=TOOLS) == [MARK, MARK]
    for _ in range(2):
        loop += answered(ask(server, call("now"), kind).message)[1:]
    assert marked(loop, tools=TOOLS) == [MARK, None, None, MARK, None, MARK]
    assert marked(loop, tools=TOOLS, must_answer=True) == [MARK, *[None] * 5]
    assert marked(loop, {"cache_control": None}, tools=TOOLS) == [None] * 6
    assert marked(loop[:2], {"cache_control": {"ttl": "1h"}}, tools=TOOLS) == [{**MARK, "ttl": "1h"}] * 2


@pytest.mark.parametrize(
    ("kind", "model"), [("openrouter", "openai/gpt-5"), ("anthropic", "claude-sonnet-5")]
)
def test_others_get_no_marks(server, kind, model):
    assert "cache_control" not in json.dumps(
        sent(server, [SYSTEM, QUESTION], {"model": model}, kind, tools=TOOLS)
    )


class Line(BaseModel):
    title: str = Field(max_length=9, pattern=r"\bx", description="What was bought.")
    count: int = Field(1, ge=1)
    unit: typing.Literal["kg", "box"] | None


class Order(BaseModel):
    day: date
    lines: list[Line] = Field(min_length=2)


def test_a_schema_is_enforced_without_the_limits_that_claude_refuses_also_beside_tools(server):
    settings = {"parameters": {"reasoning_effort": "low"}}
    config = sent(server, settings=settings, tools=TOOLS, output_schema=Order.model_json_schema())[
        "output_config"
    ]

    order = config["format"]["schema"]["properties"]
    assert (config["effort"], order["day"]) == ("low", {"type": "string", "format": "date"})
    assert order["lines"]["items"] == {
        "type": "object",
        "properties": {
            "title": {"type": "string", "description": "What was bought."},
            "count": {"type": "integer"},
            "unit": {"anyOf": [{"enum": ["kg", "box"]}, {"type": "null"}]},
        },
        "required": ["title", "unit"],
        "additionalProperties": False,
    }


@pytest.mark.parametrize(
    "properties",
    [
        {},
        {"counts": {"type": "object", "additionalProperties": {"type": "integer"}}},
        {"anything": {}},
        {"list": {"type": "array"}},
        {"child": {"$ref": "#"}},
        {"pair": {"enum": [[1, 2]]}},
        {f"optional{n}": {"type": "string"} for n in range(25)},
        {f"union{n}": {"type": ["string", "null"]} for n in range(17)},
    ],
    ids=lambda properties: next(iter(properties), "empty"),
)
def test_a_schema_that_cannot_be_enforced_is_left_to_the_prompt(server, properties):
    question = {**QUESTION, "content": "Answer in JSON."}
    body = sent(server, [question], output_schema={"type": "object", "properties": properties})
    assert "output_config" not in body


def test_usage_has_the_cache_the_thinking_and_the_speed(server):
    usage = {"input_tokens": 900, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 30}
    usage |= {
        "cache_creation": {"ephemeral_1h_input_tokens": 10},
        "speed": "fast",
        "service_tier": "standard",
    }
    last = {"output_tokens": 7, "input_tokens": None, "output_tokens_details": {"thinking_tokens": 4}}
    turn = events(
        {"type": "message_start", "message": {"model": "claude-x", "usage": usage}},
        {"type": "an_event_of_next_year"},
        HALF,
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": last},
    )
    reply = ask(server, raw(turn), KIND)
    assert (reply.usage, reply.model) == (Usage(950, 7, 20, 4, 30, 10, "standard", "fast"), "claude-x")


def test_every_stop_reason_of_the_sdk_has_its_outcome(server):
    from anthropic.types import StopReason

    faults = {
        "refusal": "refused",
        "schema_enforcement_failed": "bad_reply",
        "pause_turn": "provider_unavailable",
    }
    faults |= dict.fromkeys(["max_tokens", "model_context_window_exceeded"], "output_truncated")
    for reason in typing.get_args(StopReason):
        turn = calls(say("So."), call("now"), finish=reason)
        if reason in faults:
            found = failure(server, turn, KIND)
            assert (found.code, found.billable, found.usage.output_tokens) == (faults[reason], True, 5)
        else:
            assert made(ask(server, turn, KIND)) == [("now", {})]
    assert ask(server, say("Once", finish="max_tokens"), KIND).truncated


def test_a_refusal_gives_its_reason(server):
    details = {"type": "refusal", "category": "cyber", "explanation": "Not this."}
    found = failure(server, whole(stop_reason="refusal", stop_details=details), KIND)
    assert (found.code, found.retries, "cyber Not this." in found.detail) == ("refused", 0, True)


@pytest.mark.parametrize("in_stream", [False, True])
@pytest.mark.parametrize(
    ("status", "kind", "message", "code"),
    [
        (400, "invalid_request_error", "temperature: not permitted", "bad_request"),
        (400, "invalid_request_error", "prompt is too long: 9000 tokens > 8000", "context_overflow"),
        (400, "invalid_request_error", "Your credit balance is too low.", "quota_exceeded"),
        (400, "invalid_request_error", "Your specified workspace API usage limits.", "quota_exceeded"),
        (401, "authentication_error", "invalid x-api-key", "provider_auth"),
        (402, "billing_error", "Check your payment details.", "quota_exceeded"),
        (403, "permission_error", "Not for this key.", "provider_auth"),
        (404, "not_found_error", "model: claude-none", "model_not_found"),
        (413, "request_too_large", "Request exceeds the maximum size", "request_too_large"),
        (429, "rate_limit_error", "Reduce the prompt length, or try again later.", "rate_limited"),
        (429, "rate_limit_error", "You have reached your API usage limits.", "quota_exceeded"),
        (500, "api_error", "Internal server error", "provider_unavailable"),
        (504, "timeout_error", "Request timed out", "provider_unavailable"),
        (529, "overloaded_error", "Overloaded", "provider_unavailable"),
    ],
)  # fmt: skip
def test_errors_have_their_codes_and_cost_nothing(server, status, kind, message, code, in_stream):
    body = error(kind, message)
    found = failure(server, raw(events(START, body)) if in_stream else fail(status, body), KIND)
    assert (found.code, found.billable, message in found.detail) == (code, False, True)


@pytest.mark.parametrize(
    ("rest", "code"),
    [
        ([], "stream_cut"),
        ([error("overloaded_error", "Overloaded")], "provider_unavailable"),
        ([{"type": "content_block_delta", "index": 5, "delta": {"text": "lost"}}], "stream_cut"),
    ],
)
def test_a_reply_that_breaks_off_is_paid_for_with_its_output_unknown(server, rest, code):
    found = failure(server, raw(events(START, HALF, *rest)), KIND)
    assert (found.code, found.billable, found.usage) == (code, True, Usage(9))


def test_a_chat_completion_is_taken_for_a_wrong_address(server):
    assert (
        failure(server, document({"choices": [{"message": {"content": "Hi"}}]}), KIND).code == "bad_base_url"
    )


def test_the_models_are_listed_beyond_the_first_page(server):
    server.models, server.key = [f"claude-{number:02}" for number in range(30)], "secret"
    target = endpoint(server, KIND, api_key="secret")
    assert list_models(replace(target, base_url=f"{server.url}/messages")) == server.models


@pytest.mark.parametrize(
    "spoil",
    [
        lambda body: body.pop("max_tokens"),
        lambda body: body.update(stream_options={}),
        lambda body: body.update(tool_choice="none"),
        lambda body: body.update(system="Changed."),
        lambda body: body.update(thinking={"type": "enabled", "budget_tokens": 32_000}),
        lambda body: body.update(output_config={"format": {"type": "json_schema", "schema": OPEN}}),
        lambda body: body["messages"].pop(),
        lambda body: body["messages"][1]["content"][0].update(thinking="Edited."),
        lambda body: body["messages"][1]["content"][0].update(cache_control=MARK),
        lambda body: body["messages"][1]["content"][1].update(input="{}"),
        lambda body: body["messages"][2]["content"].insert(0, {"type": "text", "text": "First"}),
        lambda body: body["messages"][2]["content"].append({"type": "text", "text": " "}),
        lambda body: body["messages"][2]["content"].extend([body["messages"][0]["content"][0]] * 3),
    ],
)  # fmt: skip
def test_the_test_server_refuses_what_anthropic_refuses(server, spoil):
    reply = ask(server, calls(call("now"), reasoning="Hm."), KIND)
    body = copy.deepcopy(build_body(Endpoint(KIND, "test-model"), Request(answered(reply.message), TOOLS)))
    claude_rules.check(body)
    spoil(body)
    with pytest.raises(model_rules.Refusal):
        claude_rules.check(body)
