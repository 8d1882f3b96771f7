import json
from decimal import Decimal

import pytest
from pydantic import BaseModel, ConfigDict

from agents.providers import ANSWER_NOW, Endpoint, ProviderError, Request, build_body, complete
from tests.agents.providers.wire import NETWORK_KINDS, QUESTION, TOOLS, ask, endpoint, failure, tool

JSON_QUESTION = {"role": "user", "content": "Answer in JSON."}
LOOSE = {"type": "object", "properties": {"risks": {"type": "array"}}}


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid")
    title: str


class Report(BaseModel):
    model_config = ConfigDict(extra="forbid")
    parts: list[Part]


class Tree(BaseModel):
    children: list["Tree"]


def sent(server, kind, messages=(JSON_QUESTION,), settings=None, **request):
    server.script("Hi")
    complete(endpoint(server, kind, **settings or {}), Request(messages, **request))
    return server.requests[-1]


def test_the_body_holds_nothing_that_was_not_asked_for(server):
    assert sent(server, "compatible", [QUESTION], {"stream": False}) == {
        "model": "test-model",
        "messages": [QUESTION],
    }


@pytest.mark.parametrize(
    ("kind", "field"),
    [
        ("openai", "max_output_tokens"),
        ("groq", "max_completion_tokens"),
        ("mistral", "max_tokens"),
        ("ollama", "max_tokens"),
    ],
)
def test_the_output_cap_has_the_name_that_the_kind_knows(server, kind, field):
    body = sent(server, kind, settings={"max_output_tokens": 9})
    assert {key: value for key, value in body.items() if key.startswith("max_")} == {field: 9}


def test_parameters_add_and_remove_fields_but_cannot_replace_the_conversation(server):
    parameters = {
        "temperature": 0,
        "top_p": float("nan"),
        "stream_options": None,
        "messages": [],
        "n": 3,
        "tool_choice": "auto",
        "max_completion_tokens": 5,
    }
    body = sent(server, "compatible", [QUESTION], {"parameters": parameters, "max_output_tokens": 9})
    assert body == {
        "model": "test-model",
        "stream": True,
        "messages": [QUESTION],
        "temperature": 0,
        "max_completion_tokens": 5,
    }


def test_familiar_parameters_are_translated_for_responses(server):
    parameters = {"reasoning_effort": "low", "max_tokens": 5, "text": {"verbosity": "low"}}
    body = sent(server, "openai", settings={"parameters": parameters}, output_schema={})
    assert (body["reasoning"], body["max_output_tokens"]) == ({"effort": "low"}, 5)
    assert body["text"] == {"verbosity": "low", "format": {"type": "json_object"}}


@pytest.mark.parametrize(
    "tools", [[tool("two words")], [tool("x" * 65)], [tool(f"t{n}") for n in range(129)]]
)
def test_tools_that_no_server_takes_are_refused_before_sending(server, tools):
    assert failure(server, "Hi", tools=tools).code == "bad_tools"
    assert server.requests == []


@pytest.mark.parametrize(
    ("kind", "schema", "strict"),
    [
        ("openai", {"type": "number", "minimum": Decimal("0.1")}, True),
        ("openai", {"type": "array"}, False),
        ("openai", {"type": "object"}, False),
        ("openai", {"type": ["object", "null"]}, False),
        ("openai", {"type": "string", "pattern": "^(?!x)"}, False),
        ("compatible", {"type": "string"}, True),
        ("compatible", {}, None),
        ("gemini", {"type": "string"}, None),
    ],
)
def test_strict_is_sent_only_where_kind_and_schema_allow_it(server, kind, schema, strict):
    (offered,) = sent(server, kind, tools=[tool("t", strict=True, value=schema)])["tools"]
    assert offered.get("function", offered).get("strict") is strict


def test_a_recursive_schema_keeps_its_definitions(server):
    definition = {"function": {"name": "t", "parameters": Tree.model_json_schema()}}
    assert (
        "Tree"
        in sent(server, "compatible", tools=[definition])["tools"][0]["function"]["parameters"]["$defs"]
    )


@pytest.mark.parametrize("kind", NETWORK_KINDS)
def test_on_the_last_turn_no_tool_can_be_called(server, kind):
    body = sent(
        server, kind, settings={"parameters": {"tool_choice": "required"}}, tools=TOOLS, must_answer=True
    )
    if kind in ("compatible", "ollama", "groq"):
        assert "tools" not in body
        assert ANSWER_NOW in json.dumps(body)
    else:
        none = {"type": "none"} if kind == "anthropic_messages" else "none"
        assert (len(body["tools"]), body["tool_choice"]) == (2, none)


@pytest.mark.parametrize(
    ("kind", "schema", "tools", "expected"),
    [
        ("openai", Report.model_json_schema(), TOOLS, ("json_schema", True)),
        ("openai", LOOSE, (), ("json_schema", False)),
        ("compatible", Report.model_json_schema(), (), ("json_schema", True)),
        ("compatible", LOOSE, (), ("json_schema", None)),
        ("compatible", {}, (), ("json_object", None)),
        ("compatible", LOOSE, TOOLS, (None, None)),
        ("compatible", {"type": "array"}, (), (None, None)),
        ("deepseek", LOOSE, (), ("json_object", None)),
        ("anthropic", LOOSE, (), (None, None)),
    ],
)
def test_structured_output_is_native_where_the_kind_has_it(server, kind, schema, tools, expected):
    body = sent(server, kind, tools=tools, output_schema=schema)
    output = body.get("response_format") or body.get("text", {}).get("format", {})
    assert (output.get("type"), output.get("json_schema", output).get("strict")) == expected


def test_json_mode_is_not_asked_for_when_the_prompt_never_mentions_json(server):
    assert "response_format" not in sent(server, "deepseek", [QUESTION], output_schema={})


def test_images_go_as_data_addresses_in_both_formats(server):
    message = {**QUESTION, "attachments": ["7"], "images": [{"media_type": "image/png", "data": "AAAA"}]}
    address = "data:image/png;base64,AAAA"
    assert sent(server, "compatible", [message])["messages"] == [
        {
            "role": "user",
            "content": [
                {"type": "text", "text": "Hello"},
                {"type": "image_url", "image_url": {"url": address}},
            ],
        }
    ]
    assert sent(server, "openai", [message])["input"][0]["content"][1]["image_url"] == address


def test_a_broken_history_is_mended(server):
    made = [{"id": key, "name": "now", "arguments": ""} for key in "ab"]
    history = [
        {"role": "system", "content": "First."},
        {"role": "tool", "tool_call_id": "gone", "content": "orphan"},
        QUESTION,
        {"role": "assistant", "content": ""},
        {"role": "assistant", "content": "", "tool_calls": made},
        {"role": "tool", "tool_call_id": "b", "content": "noon"},
        {"role": "tool", "tool_call_id": "b", "content": "again"},
        {"role": "system", "content": "Second."},
        QUESTION,
    ]
    ask(server, "Hi", "mistral", history)
    messages = server.requests[0]["messages"]
    assert (
        " ".join(message["role"] for message in messages) == "system user assistant tool tool assistant user"
    )
    assert messages[0]["content"] == "First.\n\nSecond."
    assert (json.loads(messages[3]["content"])["status"], messages[4]["content"]) == ("error", "noon")


def test_an_unknown_kind_is_a_clear_error():
    with pytest.raises(ProviderError, match="no kind of provider"):
        build_body(Endpoint("nope", "m"), Request([QUESTION]))
