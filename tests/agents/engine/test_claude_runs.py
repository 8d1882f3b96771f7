"""Whole runs and conversations with Claude, against a server that checks every signature."""

import io
import json
import random
from dataclasses import replace
from decimal import Decimal

import genai_prices
import pytest

import agents
from agents.engine.prompting.prompt import logged_request
from agents.masking import MASK
from agents.models import Agent, Budget, BudgetUse, Conversation, Preset, Provider
from tests.support.agent_kit import make_agent
from tests.support.claude_turns import PromptCache, error
from tests.support.model_server import call, calls, fail, say

pytestmark = pytest.mark.django_db

MODEL = "claude-sonnet-4-6"
ADD = call("calculate", operation="add", a=1, b=2)
FIXED_THINKING = {"thinking": {"type": "enabled", "budget_tokens": 1500}}
PNG = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108000000003a7e9b55"
    "0000000a49444154789c636000000002000148afa4710000000049454e44ae426082"
)


@pytest.fixture
def claude(server):
    """The active preset. The one called `main` stays, and speaks Chat Completions."""
    provider = Provider.objects.create(name="claude", kind="anthropic_messages", base_url=server.url)
    return Preset.objects.create(key="claude", provider=provider, model=MODEL, active=True)


@pytest.fixture
def talk(owner):
    conversation = Conversation.objects.create(user=owner, agent="helper")

    def send(text="Go on", **options):
        run = agents.run("helper", text, user=owner, conversation=conversation, **options)
        assert run.status == "succeeded", (run.error, run.error_detail)
        return run

    return send


def thoughts(body):
    blocks = [block for message in body["messages"] for block in message["content"]]
    return [block["thinking"] for block in blocks if "thinking" in block]


def test_a_tool_loop_pays_a_tenth_for_its_repeated_input(server, claude, talk):
    make_agent("calculate", system_prompt="A rule of the shop. " * 4000)
    Budget.objects.create(scope="site", period="day", cost=5)
    sums = [call("calculate", operation="add", a=1, b=b) for b in range(15)]
    cache, turns = PromptCache(), [*sums[:2], calls(*sums[2:14]), sums[14], say("3"), say("Yes.")]
    server.respond = lambda body: replace(turns.pop(0), reasoning="Hm.", usage=cache.usage(body))

    steps = [step for _ in range(2) for step in talk().steps.filter(kind="llm").order_by("position")]

    assert [step.cached_tokens for step in steps] == [0, *(step.input_tokens for step in steps[:-1])]
    for step in steps:
        usage = genai_prices.Usage(
            input_tokens=step.input_tokens,
            output_tokens=50,
            cache_read_tokens=step.cached_tokens,
            cache_write_tokens=step.input_tokens - step.cached_tokens,
        )
        assert step.cost == genai_prices.calc_price(usage, MODEL, provider_id="anthropic").total_price
    assert steps[1].cost < steps[0].cost / 10
    assert BudgetUse.objects.values_list("cost", "reserved_cost").get() == (sum(s.cost for s in steps), 0)


@pytest.mark.parametrize("own", [{}, {"input_price": 3, "output_price": 15}])
@pytest.mark.parametrize(("mark", "rate"), [({"ttl": "5m"}, "3.75"), ({"ttl": "1h"}, "6")])
def test_a_budget_reserves_the_price_of_writing_to_the_cache(server, claude, talk, own, mark, rate):
    make_agent()
    Budget.objects.create(scope="site", period="day", cost=5)
    Preset.objects.update(max_output_tokens=100, parameters={"cache_control": mark}, **own)
    server.script("Yes.")
    plan = talk().steps.get().input
    assert Decimal(plan["reserved"]["cost"]) * 10**6 == plan["estimate"] * Decimal(rate) + 100 * 15


def test_thinking_waits_while_a_conversation_visits_another_kind(server, claude, talk):
    make_agent("calculate")
    server.script(calls(ADD, reasoning="First."), say("3", reasoning="Second."))
    talk()
    Agent.objects.update(preset=Preset.objects.get(key="main"))
    server.script(calls(ADD, reasoning="Foreign."), "3")
    talk()
    Agent.objects.update(preset=claude)
    server.script("Yes.")
    talk()

    assert "First." not in json.dumps(server.requests[2:4])
    assert thoughts(server.requests[4]) == ["First.", "Second."]


def test_after_an_edit_of_the_agent_only_newer_thinking_goes_back(server, claude, talk):
    make_agent()
    server.script(*(say("Yes.", reasoning=word) for word in ("Old.", "New.", "Newer.")))
    talk()
    Agent.objects.update(system_prompt="Another prompt.")
    talk(), talk()
    assert [thoughts(body) for body in server.requests] == [[], [], ["New."]]


def test_claude_takes_over_amid_another_models_calls_and_thinks_again_next_time(server, claude, talk):
    Preset.objects.filter(key="main").update(fallback=claude)
    Preset.objects.filter(key="claude").update(parameters=FIXED_THINKING)
    make_agent("calculate", preset=Preset.objects.get(key="main"))
    server.script(
        calls(ADD, reasoning="Foreign."), fail(401), ADD, "3", fail(401), say("Yes.", reasoning="Hm.")
    )
    talk(), talk()

    to_claude = [body for body in server.requests if body["model"] == MODEL]
    assert ["thinking" in body for body in to_claude] == [False, False, True]
    assert "Foreign." not in json.dumps(to_claude)


def test_another_claude_takes_over_without_the_first_ones_thinking(server, claude, talk):
    spare = Preset.objects.create(key="spare", provider=claude.provider, model="claude-haiku-4-5")
    Preset.objects.update(parameters=FIXED_THINKING)
    Preset.objects.filter(key="claude").update(fallback=spare)
    make_agent("calculate")
    server.script(calls(ADD, reasoning="Hm."), fail(404, error("not_found_error", f"model: {MODEL}")), "3")
    assert talk().answer == "3"
    assert [thoughts(body) for body in server.requests] == [[], ["Hm."], []]


@pytest.mark.parametrize("seed", range(3))
def test_no_change_between_turns_makes_claude_refuse_and_the_log_rebuilds_every_body(
    server, claude, talk, seed
):
    chance, agent = random.Random(seed), make_agent("calculate", max_turns=2)
    Preset.objects.update(context_window=2500, parameters=FIXED_THINKING)
    changes = [
        *[{}] * 4,
        *({"preset": preset} for preset in (claude, claude, Preset.objects.get(key="main"))),
        *({"system_prompt": prompt} for prompt in ("", "Be kind.")),
        *({"output_schema": schema} for schema in (None, {"properties": {"sum": {"type": "integer"}}})),
    ]
    logged = []
    for _ in range(14):
        Agent.objects.filter(pk=agent.pk).update(**{"max_turns": 2, **chance.choice(changes)})
        server.script(*(calls(ADD, reasoning=str(chance.random())) for _ in range(chance.randrange(3))))
        server.script(say('{"sum": 3}', reasoning="So."))
        steps = list(talk("Add. " * chance.randrange(1, 200)).steps.order_by("position"))
        logged += [logged_request(step, steps) for step in steps if step.kind == "llm"]

    assert logged == server.requests
    assert any(step.input.get("left_out") for step in steps)
    assert sum(bool(thoughts(body)) for body in logged if body["model"] == MODEL) > 3


def test_structured_output_is_enforced_and_read(server, claude, talk):
    make_agent("calculate", output_schema={"properties": {"sum": {"type": "integer", "minimum": 1}}})
    server.script(ADD, '{"sum": 0}', '{"sum": 3}')
    assert talk().data == {"sum": 3}
    assert all(body["output_config"]["format"]["schema"]["properties"] for body in server.requests)


def test_the_log_shows_a_request_without_its_sensitive_values(server, claude, talk, add_tool, boss):
    @add_tool(effect="read", sensitive=["pin"])
    def unlock(door: str, pin: str):
        return "It is open."

    make_agent("unlock", system_prompt="Guard the door.")
    photo = io.BytesIO(PNG)
    photo.name = "door.png"
    server.script(calls(call("unlock", door="front", pin="s3cret"), reasoning="It needs a pin."), "Open.")
    run = talk("Open this", attachments=[photo])

    page = boss.get(f"/admin/steward/run/{run.pk}/steps/2/").text
    assert thoughts(server.requests[1]) == ["It needs a pin."]
    for shown in (
        "Guard the door.",
        "Open this",
        "image/png",
        "It needs a pin.",
        "front",
        MASK,
        "It is open.",
    ):
        assert shown in page
    assert "s3cret" not in page
