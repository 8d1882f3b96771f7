"""Opt-in: drives a real OpenAI-compatible server.

STEWARD_LIVE_BASE_URL=http://127.0.0.1:8080/v1 scripts/test tests/end_to_end/test_live_model.py

STEWARD_LIVE_MODEL, STEWARD_LIVE_API_KEY and STEWARD_LIVE_KIND are optional. The overflow test runs if
STEWARD_LIVE_WINDOW gives the server's true context window, which should be small.
"""

import os

import pytest

import agents
from agents.models import Preset, Provider
from agents.testing import ScriptedModel
from tests.support.agent_kit import log, make_agent

URL, WINDOW = os.environ.get("STEWARD_LIVE_BASE_URL"), int(os.environ.get("STEWARD_LIVE_WINDOW", 0))

pytestmark = [
    pytest.mark.django_db,
    pytest.mark.timeout(900),
    pytest.mark.skipif(not URL, reason="opt-in: STEWARD_LIVE_BASE_URL names no real model"),
]


@pytest.fixture(autouse=True)
def live(db):
    kind, model = (
        os.environ.get("STEWARD_LIVE_KIND", "compatible"),
        os.environ.get("STEWARD_LIVE_MODEL", "default"),
    )
    provider = Provider.objects.create(
        name="live", kind=kind, base_url=URL, api_key_env="STEWARD_LIVE_API_KEY"
    )
    Preset.objects.create(key="live", provider=provider, model=model, max_output_tokens=120)


def test_the_model_calls_the_calculator_and_answers(owner):
    make_agent("calculate", system_prompt="Use the calculate tool for arithmetic.", max_turns=2)
    run = agents.run("helper", "What is 1234 multiplied by 567?", user=owner)
    print(log(run), run.answer, run.usage)
    assert 699678 in [step.output.get("result") for step in run.steps.filter(key="calculate")]
    assert "699678" in run.answer.replace(",", "")


def test_structured_output(owner):
    properties = {"city": {"type": "string"}, "year": {"type": "integer"}}
    make_agent(output_schema={"type": "object", "properties": properties, "required": list(properties)})
    run = agents.run("helper", "Extract the city and year: The fair was held in Lisbon in 1998.", user=owner)
    print(log(run), run.answer)
    assert (run.data["city"], run.data["year"]) == ("Lisbon", 1998)


@pytest.mark.skipif(not WINDOW, reason="opt-in: STEWARD_LIVE_WINDOW is not set")
def test_recovery_from_a_context_overflow(owner):
    make_agent()
    conversation, turns = None, 24
    with ScriptedModel(*["Noted."] * turns):  # three windows' worth, under a preset that claims far more
        for _ in range(turns):
            filler = "The weather was mild today. " * (WINDOW // 48)
            conversation = agents.run("helper", filler, user=owner, conversation=conversation).conversation
    run = agents.run("helper", "What is the capital of France?", user=owner, conversation=conversation)
    print(log(run), run.answer, run.steps.get(position=0).error_detail)
    assert list(run.steps.order_by("position").values_list("error_code", flat=True)) == [
        "context_overflow",
        "",
    ]
    assert run.status == "succeeded"
