import pytest

from tests.agents.providers.wire import QUESTION, answered, ask, document, failure, made
from tests.support.model_server import call, calls, raw, say, sse

THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
CALL = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "find", "arguments": '{"q": "a"}'}
HI = {"type": "response.output_text.delta", "output_index": 0, "delta": "Hi"}


def said(text, phase="final_answer"):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": "msg_1", "role": "assistant", "phase": phase, "content": content}


def last(*output, status="completed", **fields):
    return {"type": f"response.{status}", "response": {"status": status, "output": output, **fields}}


def test_output_items_are_replayed_whole_and_in_order(server):
    output = [THOUGHT, said("Looking.", "commentary"), CALL]
    message = ask(server, raw(sse(last(*output))), "openai").message
    ask(server, "Done.", "openai", answered(message))
    body = server.requests[1]
    assert body["input"] == [
        QUESTION,
        *output,
        {"type": "function_call_output", "call_id": "call_1", "output": "1"},
    ]
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])


def test_another_model_gets_neither_reasoning_nor_item_ids(server):
    message = ask(server, raw(sse(last(THOUGHT, CALL))), "openai").message
    ask(server, "Done.", "openai", answered(message), model="other")
    assert server.requests[1]["input"][1].keys() == {"type", "call_id", "name", "arguments"}


def test_reasoning_that_the_server_could_not_take_back_is_left_out(server):
    output = [{**THOUGHT, "encrypted_content": None}, {**CALL, "arguments": "{oops"}, THOUGHT]
    message = ask(server, raw(sse(last(*output))), "openai").message
    ask(server, "Done.", "openai", answered(message))
    assert server.requests[1]["input"][1:-1] == [
        {"type": "function_call", "call_id": "call_1", "name": "find", "arguments": "{}"}
    ]


def test_a_message_that_was_changed_is_replayed_as_it_now_is(server):
    message = ask(server, "The code is 1234.", "openai").message
    ask(server, "Done.", "openai", [QUESTION, {**message, "content": "The code is hidden."}, QUESTION])
    assert server.requests[1]["input"][1] == {"role": "assistant", "content": "The code is hidden."}


@pytest.mark.parametrize("ending", [last(), "[DONE]"])
def test_streamed_items_serve_when_the_last_event_lists_none(server, ending):
    added = {"type": "response.output_item.added", "output_index": 1, "item": {**CALL, "arguments": ""}}
    deltas = [
        {"type": "response.function_call_arguments.delta", "output_index": 1, "delta": piece}
        for piece in CALL["arguments"]
    ]
    reply = ask(server, raw(sse(HI, {"type": "keepalive"}, added, *deltas, ending)), "openai")
    assert (reply.message["content"], made(reply)) == ("Hi", [("find", {"q": "a"})])


def test_text_that_the_deltas_missed_is_added_and_messages_are_kept_apart(server):
    second = {**HI, "output_index": 1, "delta": "th"}
    reply = ask(server, raw(sse(HI, second, last(said("Hi"), said("there")))), "openai")
    assert reply.message["content"] == "Hi\n\nthere"


@pytest.mark.parametrize(
    ("turn", "code"),
    [
        (raw(sse(HI)), "stream_cut"),
        (calls(call("now"), cut_after=2), "stream_cut"),
        (calls(call("now"), finish="length"), "output_truncated"),
        (raw(sse(last({**CALL, "status": "incomplete"}))), "output_truncated"),
        (say("Well", finish="content_filter"), "refused"),
        (raw(sse(last({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}))), "refused"),
        (raw(sse(HI, last(status="failed", error={"code": "rate_limit_exceeded"}))), "rate_limited"),
        (raw(sse(HI, last(status="cancelled"))), "provider_unavailable"),
        (raw(sse({"type": "error", "code": "context_length_exceeded"})), "context_overflow"),
        (raw(sse({"type": "error", "error": {"type": "insufficient_quota"}})), "quota_exceeded"),
        (raw(sse(last(THOUGHT))), "empty_reply"),
        (document({"choices": [{"message": {"content": "Hi"}}]}), "bad_base_url"),
    ],
)
def test_a_bad_ending_is_never_a_success(server, turn, code):
    assert failure(server, turn, "openai").code == code
