import subprocess
import sys

import pytest

from agents.providers import KINDS, Request, Usage, build_body, complete
from tests.agents.providers.wire import NETWORK_KINDS, QUESTION, TOOLS, answered, ask, endpoint, made
from tests.support.model_server import call, calls, say


@pytest.mark.parametrize("streamed", [True, False])
@pytest.mark.parametrize("kind", NETWORK_KINDS)
def test_every_kind_calls_tools_and_then_answers(server, kind, streamed):
    turn = calls(say("Looking."), call("find", q="é"), call("now"), reasoning="Hm.", usage=(30, 7, 20))
    first = ask(server, turn, kind, stream=streamed)
    assert made(first) == [("find", {"q": "é"}), ("now", {})]
    assert (first.message["content"], first.message["reasoning"]) == ("Looking.", "Hm.")
    assert (first.usage, first.model) == (Usage(30, 7, 20), "test-model")

    second = ask(server, say("It is noon."), kind, answered(first.message), stream=streamed)
    assert second.message["content"] == "It is noon."
    assert second.message["origin"] == f"{kind}//test-model"
    assert "tool_calls" not in second.message
    sent = build_body(endpoint(server, kind, stream=streamed), Request(answered(first.message), TOOLS))
    assert server.requests[1] == sent
    responds = kind in ("openai", "azure", "bedrock")
    other = "/v1/messages" if kind == "anthropic_messages" else "/v1/chat/completions"
    assert server.paths[1] == ("/v1/responses" if responds else other)


def test_what_the_listener_raises_passes_through_unchanged(server):
    def listener(channel, piece):
        raise KeyError("mine")

    server.script("Hello there")
    with pytest.raises(KeyError, match="mine"):
        complete(endpoint(server), Request([QUESTION]), on_delta=listener)


def test_importing_the_package_does_not_load_the_http_stack():
    code = "import sys, agents.providers; sys.exit('httpcore2' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_price_ids_are_known_to_the_price_list():
    from genai_prices.data import providers

    assert {kind.price_id for kind in KINDS.values()} - {""} <= {provider.id for provider in providers}
