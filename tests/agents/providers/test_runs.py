"""What a whole run puts on the wire."""

import json

import pytest

import agents
from agents.engine.prompting.prompt import logged_request
from agents.models import Preset, Provider
from agents.providers import ANSWER_NOW
from tests.support.agent_kit import make_agent
from tests.support.model_server import call


@pytest.mark.parametrize("kind", ["compatible", "mistral", "openai", "anthropic_messages"])
def test_the_last_turn_is_announced_once_and_the_log_rebuilds_every_body(db, server, owner, kind):
    server.flavour = kind
    parameters = {"speed": "fast"} if kind == "anthropic_messages" else {"top_p": 0.9}
    provider = Provider.objects.create(name="local", kind=kind, base_url=server.url)
    Preset.objects.create(key="main", provider=provider, model="test-model", parameters=parameters)
    make_agent("calculate", max_turns=1)
    server.script(call("calculate", operation="add", a=1, b=2), "It is 3.")

    steps = list(agents.run("helper", "Add", user=owner).steps.order_by("position"))

    assert [json.dumps(body).count(ANSWER_NOW) for body in server.requests] == [0, 1]
    assert [logged_request(step, steps) for step in steps if step.kind == "llm"] == server.requests
