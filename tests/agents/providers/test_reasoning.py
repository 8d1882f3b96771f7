import json

import pytest

from tests.agents.providers.wire import NETWORK_KINDS, answered, ask, chunk, fragment, stream

CALL = fragment("now", "{}", id="abcdefghi")
SIGNATURE = {"google": {"thought_signature": "secret signature"}}


def replayed(server, kind, *events):
    """The reply, and its message as the same model gets it back."""
    message = ask(server, stream(*events), kind).message
    ask(server, "Done.", kind, answered(message))
    return message, server.requests[-1]["messages"][1]


@pytest.mark.parametrize("kind", ["deepseek", "compatible"])
def test_reasoning_content_goes_back(server, kind):
    message, sent = replayed(
        server, kind, chunk(reasoning_content="Let "), chunk(reasoning_content="me"), CALL
    )
    assert (message["reasoning"], message["content"], sent["reasoning_content"]) == ("Let me", "", "Let me")


@pytest.mark.parametrize("kind", ["groq", "compatible"])
def test_reasoning_does_not_go_back_to_a_server_that_may_refuse_it(server, kind):
    message, sent = replayed(server, kind, chunk(reasoning="Hm"), CALL)
    assert message["reasoning"] == "Hm"
    assert sent.keys() == {"role", "content", "tool_calls"}


def test_reasoning_details_are_merged_by_type_and_index(server):
    text = {"type": "reasoning.text", "index": 0}
    sealed = [{"type": "reasoning.encrypted", "index": 0, "data": data} for data in "AB"]
    message, sent = replayed(
        server,
        "openrouter",
        chunk(reasoning="Let ", reasoning_details=[{**text, "text": "Let ", "signature": ""}]),
        chunk(reasoning_details=[{**text, "text": "me"}]),
        chunk(reasoning_details=[{**text, "signature": "S"}, *sealed]),
        CALL,
    )
    assert message["reasoning"] == "Let me"
    assert sent["reasoning_details"] == [{**text, "text": "Let me", "signature": "S"}, *sealed]


def test_a_thought_signature_goes_back_on_its_call(server):
    signed = fragment("now", "{}", id="", extra_content=SIGNATURE)
    _, sent = replayed(server, "gemini", signed, fragment("find", "{}", id=""))
    assert [each.get("extra_content") for each in sent["tool_calls"]] == [SIGNATURE, None]


def test_thinking_blocks_in_the_content_are_reasoning(server):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}
    message, sent = replayed(server, "mistral", chunk(content=[thinking]), chunk(content="Wait."), CALL)
    assert (message["reasoning"], message["content"]) == ("Hm", "Wait.")
    assert sent["content"] == [thinking, {"type": "text", "text": "Wait."}]


@pytest.mark.parametrize("split", [list, lambda text: [text]])
@pytest.mark.parametrize(
    ("text", "reasoning", "content"),
    [
        ("\n<think>\na < b</think>\n\nYes <think>", "a < b", "Yes <think>"),
        ("<think></think>Yes", None, "Yes"),
        ("The <think> tag", None, "The <think> tag"),
        ("<thin", None, "<thin"),
        ("  <b>", None, "  <b>"),
    ],
)
def test_only_a_leading_think_block_is_reasoning(server, split, text, reasoning, content):
    message = ask(server, stream(*(chunk(content=piece) for piece in split(text)))).message
    assert (message.get("reasoning"), message["content"]) == (reasoning, content)


@pytest.mark.parametrize("kind", NETWORK_KINDS)
def test_reasoning_never_reaches_another_provider(server, kind):
    thought = chunk(reasoning_content="secret thought", reasoning_details=[{"data": "secret detail"}])
    signed = fragment("now", "{}", id="call:1", extra_content=SIGNATURE)
    message = ask(server, stream(thought, signed), provider="first").message
    assert ask(server, "Done.", kind, answered(message), provider="second").message["content"] == "Done."
    assert "secret" not in json.dumps(server.requests[1])
