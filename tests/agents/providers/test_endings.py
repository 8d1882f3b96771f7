import pytest

from agents.providers import Usage
from tests.agents.providers.wire import ask, chunk, document, failure, fragment, made, stream
from tests.support.model_server import call, calls, raw, say, sse

HI = chunk(content="Hi")
CALL = fragment("find", '{"q": "a"}', index=0, id="x")
HALF_A_CALL = fragment("find", '{"q": "a', index=0, id="x")
WHOLE = {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}
BOTH_FORMATS = pytest.mark.parametrize("kind", ["compatible", "openai"])

ANSWERS = {
    "tool_calls with none": stream(HI, finish="tool_calls"),
    "another word for stop": stream(HI, finish="END_TURN"),
    "no finish reason": raw(sse(HI, "[DONE]")),
    "no end mark": raw(sse(HI, chunk("stop"))),
    "dropped after the finish reason": raw(sse(HI, chunk("stop")), b'data: {"usa', cut_after=2),
    "an empty finish reason on each chunk": stream(chunk("", content="H"), chunk("", content="i")),
    "chunks with no choices": stream({"choices": []}, {"choices": None}, {"id": "1"}, HI, {"choices": [{}]}),
    "error null": stream({**HI, "error": None}),
    "comments and empty events": raw(
        b": wait\n\nevent: ping\n\ndata:\n\ndata: ping\n\nid: 1\n", sse(HI, "[DONE]")
    ),
    "no blank lines, no last line end": raw(sse(HI, chunk("stop")).replace(b"\n\n", b"\n").strip()),
    "BOM, CRLF, no space": raw(
        b"\xef\xbb\xbf" + sse(HI, "[DONE]").replace(b"\n", b"\r\n").replace(b"a: ", b"a:")
    ),
    "an event over several lines": raw(
        b'data: {"choices":\ndata: [{"delta": {"content": "Hi"}}]}\n\n', sse("[DONE]")
    ),
    "JSON lines": raw(sse(HI, chunk("stop")).replace(b"data: ", b"")),
    "plain JSON": document(WHOLE),
    "plain JSON after keep-alives, called HTML": raw(
        "\n\n: wait\n", document(WHOLE).chunks[0], content_type="text/html"
    ),
    "a closing message repeats the text": stream(HI, WHOLE),
    "content in blocks": stream(chunk(content=[{"type": "text", "text": "H"}, "i"])),
    "parts numbered as choices": stream(
        chunk(content="H"), {"choices": [{"index": 1, "delta": {"content": "i"}}]}
    ),
    "an alternative answer": stream(
        HI, {"choices": [{"index": 1, "delta": {"role": "assistant", "content": "Yo"}}]}
    ),
    "noise after the end": raw(sse(HI, "[DONE]", HI, "{")),
}

FAULTS = {
    "length with a call that parses": (stream(CALL, finish="length"), "output_truncated"),
    "length with half a call": (stream(HALF_A_CALL, finish="length"), "output_truncated"),
    "length, then stop": (stream(CALL, chunk("length")), "output_truncated"),
    "length spent on reasoning": (stream(chunk(reasoning="Hm"), finish="length"), "output_truncated"),
    "the end mark after half a call": (raw(sse(HALF_A_CALL, "[DONE]")), "stream_cut"),
    "closed with neither": (raw(sse(HI, CALL)), "stream_cut"),
    "dropped": (say("one two three", cut_after=1), "stream_cut"),
    "nothing at all": (raw(b""), "stream_cut"),
    "a broken event": (stream(HI, '{"choices": [{"del', HI), "stream_cut"),
    "half a document": (raw('{"choices": [{"mess'), "stream_cut"),
    "finish reason error": (stream(HI, finish="error"), "provider_unavailable"),
    "an unknown finish reason": (stream(CALL, finish="aborted"), "provider_unavailable"),
    "an error midway": (stream(HI, {"error": {"code": 429, "message": "Slow down"}}), "rate_limited"),
    "an error after the finish reason": (
        stream(HI, chunk("stop"), {"error": "boom"}),
        "provider_unavailable",
    ),
    "an error in the choice": (stream({"choices": [{"error": {"code": 402}}]}), "quota_exceeded"),
    "an error event": (
        raw(sse(HI), "event: error\ndata: overloaded\n\n", sse("[DONE]")),
        "provider_unavailable",
    ),
    "an error field": (
        raw('error: {"type": "exceed_context_size_error"}\n\n', sse("[DONE]")),
        "context_overflow",
    ),
    "an error outside the grammar": (
        raw(sse(HI), '[{\n "error": {\n  "code": 503\n }\n}\n]'),
        "provider_unavailable",
    ),
    "an error by no name": (stream(HI, {"code": 500, "message": "boom"}), "provider_unavailable"),
    "an error as a 200": (document({"code": 401, "msg": "no"}), "provider_auth"),
    "HTML": (raw("<!doctype html>\n<p>Welcome</p>", content_type="text/html"), "bad_base_url"),
    "other JSON": (document({"status": "ok"}), "bad_base_url"),
    "empty": (stream(chunk(role="assistant", content="")), "empty_reply"),
    "white space": (stream(chunk(content="\n \n")), "empty_reply"),
    "only reasoning": (stream(chunk(content="<think>Hm</think>")), "empty_reply"),
    "no choices": (document({"object": "chat.completion", "choices": []}), "empty_reply"),
    "refusal": (stream(chunk(refusal="I cannot.")), "refused"),
    "content_filter": (stream(HI, finish="content_filter"), "refused"),
}
RETRIES = {"stream_cut": 3, "provider_unavailable": 3, "rate_limited": 3, "empty_reply": 2}


@pytest.mark.parametrize("name", ANSWERS)
def test_an_untidy_reply_is_still_an_answer(server, name):
    reply = ask(server, ANSWERS[name])
    assert (reply.message["content"], reply.truncated) == ("Hi", False)


@pytest.mark.parametrize("name", FAULTS)
def test_a_bad_ending_is_never_a_success(server, name):
    turn, code = FAULTS[name]
    error = failure(server, turn)
    assert (error.code, error.retries) == (code, RETRIES.get(code, 0))


@pytest.mark.parametrize("turn", [stream(CALL, finish="stop"), raw(sse(CALL, "[DONE]"))])
def test_whole_calls_count_whatever_the_finish_reason_says(server, turn):
    assert made(ask(server, turn)) == [("find", {"q": "a"})]


def test_a_stream_is_read_even_if_none_was_asked_for(server):
    assert ask(server, stream(HI), stream=False).message["content"] == "Hi"


@BOTH_FORMATS
def test_text_that_hit_the_cap_is_marked(server, kind):
    reply = ask(server, say("Once upon", finish="length"), kind)
    assert (reply.message["content"], reply.truncated) == ("Once upon", True)


@BOTH_FORMATS
def test_a_call_that_used_the_whole_cap_is_not_run_but_is_paid_for(server, kind):
    error = failure(server, calls(call("now"), usage=(9, 50)), kind, max_output_tokens=50)
    assert (error.code, error.billable, error.usage) == ("output_truncated", True, Usage(9, 50, 0))


def usage(read, written, **more):
    return {"usage": {"prompt_tokens": read, "completion_tokens": written, **more}}


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([], Usage()),
        ([usage(0, 0)], Usage()),
        ([usage(5, 1), usage(5, 2), {"usage": None}, usage(0, 0)], Usage(5, 2)),
        ([{"x_groq": usage(5, 2)}], Usage(5, 2)),
        ([{"choices": [usage(5, 2)]}], Usage(5, 2)),
        ([usage(5, 2, total_tokens=40)], Usage(5, 35)),
        ([usage(5, 2, prompt_cache_hit_tokens=4)], Usage(5, 2, 4)),
        ([usage(5, 3, completion_tokens_details={"reasoning_tokens": 2})], Usage(5, 3, None, 2)),
        ([usage("5", 2.0)], Usage(5, 2)),
        ([usage(-1, float("nan"), total_tokens=10**30)], Usage()),
    ],
)
def test_usage_is_the_last_report_and_unknown_is_none(server, events, expected):
    assert ask(server, stream(HI, *events)).usage == expected


def test_text_is_joined_across_chunks_and_cleaned(server):
    pieces = [chunk(content=piece) for piece in ("a\ud83d", "\ude00b\x00", "\udc00", "\ud83d")]
    separator = '{"choices": [{"delta": {"content": "\u2028\x85"}}]}'
    assert ask(server, stream(separator, *pieces)).message["content"] == "\u2028\x85a😀b��"


def test_a_later_chunk_of_text_may_still_name_the_model_or_be_an_error(server):
    assert ask(server, stream(HI, {**HI, "model": "late"})).model == "late"
    assert failure(server, stream(HI, {**HI, "object": "error"})).code == "provider_unavailable"
