import copy
import itertools
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agents.providers import KINDS, Endpoint, ProviderError, Request, build_body
from agents.providers.replies.events import read_events
from agents.providers.wires import responses
from agents.providers.wires.chat_reply import ChatReader
from tests.agents.providers.wire import NETWORK_KINDS, TOOLS, ask, chunk, made, stream
from tests.support import claude_rules, model_rules
from tests.support.model_server import call, calls, raw, say, sse
from tests.support.model_turns import render
from tools.plumbing.jsontext import clean_text

seeded = settings(
    derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)

AWKWARD = st.lists(
    st.sampled_from([*'ab \n\r"\\é\u2028😀\x00\ud83d\ude00', "<think>", "</think>", "data: "]), max_size=8
).map("".join)


def split(data, whole):
    cuts = sorted({cut % (len(whole) + 1) for cut in data.draw(st.lists(st.integers(0, 9999), max_size=40))})
    return [whole[start:end] for start, end in itertools.pairwise([0, *cuts, len(whole)])]


@seeded
@given(
    data=st.data(),
    kind=st.sampled_from(["compatible", "openai"]),
    line_end=st.sampled_from([b"\n", b"\r\n", b"\r"]),
)
def test_any_split_of_a_stream_into_bytes_assembles_the_same(server, data, kind, line_end):
    text = "Größe\u2028 😀 data: [DONE]"
    turn = calls(say(text), call("find", q="é"), call("now"), reasoning="思考")
    rendered = b"".join(render(turn, {"model": "m", "stream": True}, responses=kind == "openai")).decode()
    events = [line[6:] for line in rendered.split("\n\n") if line]
    unescaped = [
        json.dumps(json.loads(event), ensure_ascii=False) if event[0] == "{" else event for event in events
    ]
    whole = (b": wait\n\n" + sse(*unescaped)).replace(b"\n", line_end)
    reply = ask(server, raw(split(data, whole)), kind)
    assert (reply.message["content"], reply.message["reasoning"], reply.usage.output_tokens) == (
        text,
        "思考",
        5,
    )
    assert made(reply) == [("find", {"q": "é"}), ("now", {})]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_cut_at_every_byte_reads_the_same(line_end):
    whole = '\ufeffevent: e\ndata: {"a":\ndata: "é\u2028😀"}\n\n: hi\ndata: {"b": 1}'.replace(
        "\n", line_end
    ).encode()
    events = list(read_events(bytes([byte]) for byte in whole))
    assert events == [{"type": "e", "a": "é\u2028😀"}, {"b": 1}]


@settings(seeded, max_examples=300)
@given(data=st.data(), text=AWKWARD)
def test_any_split_of_the_text_into_deltas_assembles_the_same(data, text):
    def assemble(pieces):
        reader = ChatReader(Endpoint("compatible", "m"), Request([]), None)
        for piece in pieces:
            reader.read(chunk(content=piece))
            reader.text.take()
        reader.text.close()
        return reader.text["text"], reader.text["reasoning"]

    assert assemble(split(data, text)) == assemble([text])


KEYS = st.sampled_from(
    "choices delta message content tool_calls function name arguments id index usage prompt_tokens reasoning "  # noqa: SIM905
    "reasoning_details type text finish_reason error output item response status summary output_index".split()
)
LEAVES = (
    st.none()
    | st.integers(-1, 2)
    | st.floats()
    | AWKWARD
    | st.sampled_from(["stop", "message", "function_call"])
)
JUNK = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4), max_leaves=8
)


@settings(seeded, max_examples=150)
@given(junk=st.dictionaries(KEYS, JUNK, max_size=4), place=st.integers(0, 4))
def test_whatever_a_server_sends_gives_a_clean_reply_or_a_provider_error(server, junk, place):
    item = {"type": "response.output_item.done", "item": {"type": "function_call", "name": "now", **junk}}
    event = [junk, {"choices": [junk]}, {"choices": [{"delta": junk}]}, chunk(tool_calls=[junk]), item][place]
    try:
        stored = json.dumps(
            ask(server, stream(event), "openai" if place == 4 else "compatible").message,
            default=str,
            ensure_ascii=False,
            allow_nan=False,
        )
    except ProviderError as error:
        stored = f"{error.code} {error.detail}"
    assert clean_text(stored) == stored
    assert not stored.startswith("bad_reply")


IDS = st.sampled_from(["", "0", "abcdefghi", "functions.find:0", "x" * 80])
CALLS = st.fixed_dictionaries(
    {
        "id": IDS,
        "name": st.sampled_from(["find", "", "a.b<|c|>", "n" * 70]),
        "arguments": st.sampled_from(
            ["", "{}", '{"q": "a', "[1]", '"{}"', '{"q": NaN}', '{"q": "\\ud83d"}', "[" * 2000]
        ),
    }
)
MESSAGES = st.one_of(
    st.fixed_dictionaries({"role": st.sampled_from(["system", "user", "user"]), "content": AWKWARD}),
    st.fixed_dictionaries({"role": st.just("tool"), "tool_call_id": IDS, "content": AWKWARD}),
    st.fixed_dictionaries(
        {"role": st.just("assistant"), "content": AWKWARD},
        optional={
            "tool_calls": st.lists(CALLS, max_size=3),
            "origin": st.sampled_from([f"{kind}//m" for kind in NETWORK_KINDS]),
            "reasoning": AWKWARD,
            "native": st.sampled_from(
                [
                    {"reasoning_field": "reasoning_content", "call_extras": [None, {"google": {}}]},
                    {"reasoning_field": "reasoning", "reasoning_details": [{"data": "x"}]},
                    {"items": [{"type": "reasoning"}, {"type": "function_call", "id": "fc"}]},
                ]
            ),
        },
    ),
)


@settings(seeded, max_examples=100)
@given(history=st.lists(MESSAGES, max_size=10), start=st.integers(0, 4), must_answer=st.booleans())
def test_any_history_cut_anywhere_is_valid_to_send_for_every_kind(history, start, must_answer):
    untouched = copy.deepcopy(history)
    for kind, end in itertools.product(NETWORK_KINDS, range(start, max(start, len(history)) + 1)):
        body = build_body(Endpoint(kind, "m"), Request(history[start:end], TOOLS, must_answer))
        if kind == "anthropic_messages":
            claude_rules.check(body)
        else:
            model_rules.check(body, kind, responses=KINDS[kind].wire is responses)
    assert history == untouched


@seeded
@given(
    history=st.lists(MESSAGES, max_size=6),
    later=st.lists(MESSAGES, max_size=4),
    kind=st.sampled_from(NETWORK_KINDS),
)
def test_the_start_of_the_prompt_stays_as_the_conversation_grows(history, later, kind):
    def prompt(messages):
        unmarked = Endpoint(kind, "m", parameters={"cache_control": None})  # marks move, and are no content
        body = build_body(unmarked, Request(messages, TOOLS))
        return body.get("messages") or body["input"]

    history = [*history, {"role": "assistant", "content": "Yes."}, {"role": "user", "content": "And?"}]
    before = prompt(history)
    assert (
        prompt([*history, *(message for message in later if message["role"] != "system")])[: len(before)]
        == before
    )


@pytest.mark.parametrize(
    "messages",
    [
        [{"role": "user", "content": "a"}, {"role": "tool", "tool_call_id": "x", "content": "1"}],
        [
            {"role": "user", "content": "a"},
            {"role": "assistant", "content": ""},
            {"role": "user", "content": "b"},
        ],
        [
            {"role": "user", "content": "a"},
            {"role": "system", "content": "b"},
            {"role": "user", "content": "c"},
        ],
    ],
)
def test_the_rules_that_judge_these_histories_can_refuse(messages):
    with pytest.raises(model_rules.Refusal):
        model_rules.check({"model": "m", "messages": messages}, "compatible", responses=False)
