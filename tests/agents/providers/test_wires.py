import json

import pytest

import agents
from agents.admin.log.step_details import details_of
from agents.models import Preset, Provider
from agents.providers import KINDS, Endpoint, Kind, Request, build_body, outline_body
from agents.services.access import Actor
from tests.agents.providers import plain_wire
from tests.agents.providers.wire import TOOLS, answered
from tests.support.agent_kit import make_agent


def test_a_new_format_is_one_module_and_one_kind(db, owner, superuser, web_server, monkeypatch):
    monkeypatch.setitem(KINDS, "plain", Kind("Plain", needs_key=False, wire=plain_wire, usage_option=False))
    provider = Provider.objects.create(name="plain", kind="plain", base_url=web_server.url)
    Preset.objects.create(key="main", provider=provider, model="m")
    make_agent()
    web_server.answer(b'data: {"say": "Good "}\n\ndata: {"say": "day.", "end": "stop"}\n\n')

    run = agents.run("helper", "Anyone there?", user=owner)

    [sent] = web_server.received
    assert (run.answer, sent.target) == ("Good day.", "/talk")
    assert json.loads(sent.body)["lines"][-1] == ["user", "Anyone there?"]
    assert details_of(Actor(superuser), run.steps.get())["recent"] == [
        {"role": "user", "content": "Anyone there?"}
    ]


@pytest.mark.parametrize("kind", ["openai", "compatible", "anthropic_messages"])
def test_every_format_is_outlined_alike(kind):
    asked = {
        "role": "assistant",
        "content": "",
        "tool_calls": [{"id": "a", "name": "now", "arguments": "{}"}],
    }
    messages, tools = outline_body(kind, build_body(Endpoint(kind, "m"), Request(answered(asked), TOOLS)))
    said = [(message["role"], message.get("content", "")) for message in messages]
    assert (said, tools) == ([("user", "Hello"), ("assistant", ""), ("tool", "1")], ["find", "now"])
    assert [(call["name"], call["arguments"]) for call in messages[1]["tool_calls"]] == [("now", "{}")]
