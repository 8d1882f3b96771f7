"""What OpenAI's replies and errors mean for a run, over real HTTP."""

import json
from typing import get_args

import pytest
from openai.types.responses import ResponseError
from openai.types.responses.response import IncompleteDetails

import agents
from agents.models import Budget, BudgetUse, Preset, Provider
from agents.services.access import Actor
from agents.services.runs import control
from agents.services.runs.events import follow
from tests.agents.providers.test_responses import THOUGHT, last, said
from tests.agents.providers.wire import failure
from tests.support.agent_kit import make_agent
from tests.support.model_server import call, fail, hold, raw, say, sse

pytestmark = pytest.mark.django_db

SAFETY_STOPS = [
    "bio_policy",
    "cyber_policy",
    "misalignment_policy_violation",
    "image_content_policy_violation",
]
MEANINGS = {
    **dict.fromkeys([*SAFETY_STOPS, "invalid_prompt"], "refused"),
    **dict.fromkeys(["server_error", "vector_store_timeout"], "provider_unavailable"),
    "rate_limit_exceeded": "rate_limited",
    "data_residency_mismatch": "bad_request",
}


@pytest.fixture(autouse=True)
def openai(server):
    provider = Provider.objects.get()
    provider.kind = server.flavour = "openai"
    provider.set_key("key")
    provider.save()
    make_agent("calculate")


def error(code, status, message="No."):
    described = {"code": code, "message": message}
    return fail(status, {"error": described}) if status else raw(sse(last(status="failed", error=described)))


def streamed(*items, announced=True):
    """Each message's events. Some gateways name its phase only at its end."""
    events = []
    for index, item in enumerate(items):
        place = {"output_index": index}
        events += [
            {"type": "response.output_item.added", "item": {**item, "content": []}, **place}
        ] * announced
        events.append({"type": "response.output_text.delta", "delta": item["content"][0]["text"], **place})
    return raw(sse(*events), sse(last(*items)))


@pytest.mark.parametrize("status", [None, 400, 403])
@pytest.mark.parametrize("code", SAFETY_STOPS)
def test_a_safety_stop_is_final_whatever_its_words(server, owner, code, status):
    main = Preset.objects.get()
    main.fallback = Preset.objects.create(key="spare", provider=main.provider, model="spare-model")
    main.save()
    server.respond = error(code, status, "Rate limit or context length? Please try again in 1s.")
    assert (agents.run("helper", "Hi", user=owner).error_code, len(server.requests)) == ("refused", 1)


@pytest.mark.parametrize("code", get_args(ResponseError.model_fields["code"].annotation))
def test_every_error_code_in_the_sdk_has_its_meaning(server, code):
    expected = MEANINGS.get(code) or ("image" in code and "image_refused")
    assert failure(server, error(code, None), "openai").code == expected


@pytest.mark.parametrize("reason", get_args(get_args(IncompleteDetails.model_fields["reason"].annotation)[0]))
def test_no_incomplete_reply_is_paid_for_twice_or_passes_for_whole(server, owner, reason):
    server.respond = say("Partly", finish=reason)
    step = agents.run("helper", "Hi", user=owner).steps.get()
    assert step.error_code == "refused" if reason == "content_filter" else step.output["truncated"]


@pytest.mark.parametrize(
    ("status", "code", "message", "expected"),
    [
        (429, "project_spend_limit_exceeded", "No.", "quota_exceeded"),
        (429, "flex_unavailable", "No.", "provider_unavailable"),
        (400, "context_length_exceeded", "More than your daily limit.", "context_overflow"),
        (400, "invalid_value", "The image data does not represent a valid image.", "image_refused"),
        (400, None, "Could not process image", "image_refused"),
        (400, None, "messages.1.content.0.image.source.base64: image exceeds 5 MB maximum", "image_refused"),
        (400, None, "messages.1.content.0: Invalid `signature` in `thinking` block", "reasoning_refused"),
        (400, None, "Corrupted thought signature.", "reasoning_refused"),
        (400, None, "The field bio_policy is unknown.", "bad_request"),
    ],
)
def test_a_code_counts_before_words_and_words_where_there_is_none(server, status, code, message, expected):
    assert failure(server, error(code, status, message), "openai").code == expected


@pytest.mark.parametrize("announced", [True, False])
def test_commentary_is_replayed_but_is_no_part_of_the_answer(server, owner, announced):
    items = [said("It is probably 3.", "commentary"), said("It is 3.")]
    server.script(streamed(*items, announced=announced), "Yes.")
    run = agents.run("helper", "1 + 2?", user=owner)
    stored = run.conversation.messages.get(role="assistant")
    assert (run.answer, stored.content, stored.extra["reasoning"]) == (
        "It is 3.",
        "It is 3.",
        "It is probably 3.",
    )
    agents.run("helper", "Sure?", user=owner, conversation=run.conversation)
    assert server.requests[1]["input"][-3:-1] == items


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("announced", [True, False])
def test_a_listener_ends_up_with_the_answer_alone(server, owner, announced):
    items = [said("Let me think.", "commentary"), said("It is 3.")]
    server.script(held := hold(streamed(*items, announced=announced), after=1))
    text, resets = "", 0
    for event in filter(None, follow(Actor(owner), agents.start("helper", "1 + 2?", user=owner))):
        if event.type == "text":
            text += event.data["text"]
            held.release()
        elif event.type == "reset":
            text, resets = "", resets + 1
    assert (text, resets) == ("It is 3.", 0 if announced else 1)


def test_commentary_does_not_spoil_structured_output(server, owner):
    make_agent(name="sorter", output_schema={"type": "object", "properties": {"sum": {"type": "integer"}}})
    server.script(streamed(said("Adding.", "commentary"), said(json.dumps({"sum": 3}))))
    assert (agents.run("sorter", "1 + 2?", user=owner).data, len(server.requests)) == ({"sum": 3}, 1)


def test_commentary_that_an_earlier_release_glued_on_is_replayed_with_its_phase(server, owner):
    items = [said("Adding.", "commentary"), said("3.")]
    server.script(streamed(*items), "Yes.")
    conversation = agents.run("helper", "1 + 2?", user=owner).conversation
    conversation.messages.filter(role="assistant").update(content="Adding.\n\n3.")
    agents.run("helper", "Sure?", user=owner, conversation=conversation)
    assert server.requests[1]["input"][-3:-1] == items


def test_a_model_that_does_not_reason_is_never_asked_for_encrypted_reasoning(server, owner):
    refusal = error(None, 400, "Encrypted content is not supported with this model.")
    turns = iter([call("calculate", operation="add", a=1, b=2), "It is 3."])
    server.respond = lambda body: refusal if "include" in body else next(turns)
    assert (agents.run("helper", "1 + 2?", user=owner).answer, len(server.requests)) == ("It is 3.", 2)


def test_a_model_that_is_known_to_reason_is_asked_for_it(server, owner):
    server.script(raw(sse(last({**THOUGHT, "encrypted_content": None}, said("3.")))), "Yes.", "Hello.")
    conversation = agents.run("helper", "1 + 2?", user=owner).conversation
    agents.run("helper", "Sure?", user=owner, conversation=conversation)
    Preset.objects.update(parameters={"reasoning_effort": "low"})
    agents.run("helper", "Hi", user=owner)
    assert ["include" in body for body in server.requests] == [False, True, True]


def think_long(body):
    cap = body.get("max_output_tokens", 60_000)
    return say("42.", usage=(10, 60_000)) if cap >= 60_000 else say("", finish="length", usage=(10, cap))


def test_a_budget_with_money_left_cuts_no_answer_and_counts_all_of_it(server, owner):
    Budget.objects.create(scope="site", period="day", tokens=100_000)
    server.respond = think_long
    runs = [agents.run("helper", "Hard", user=owner) for _ in range(3)]
    assert [run.answer or run.error_code for run in runs] == ["42.", "42.", "budget_exceeded"]
    assert BudgetUse.objects.values_list("tokens", "reserved_tokens").get() == (120_020, 0)


def test_a_site_that_set_a_cap_for_budgets_keeps_it(server, owner, configure):
    configure(BUDGET_OUTPUT_TOKENS=4096)
    Budget.objects.create(scope="site", period="day", tokens=100_000)
    server.respond = think_long
    assert agents.run("helper", "Hard", user=owner).error_code == "output_truncated"
    assert server.requests[0]["max_output_tokens"] == 4096


@pytest.mark.django_db(transaction=True)
def test_a_call_without_a_cap_reserves_room_for_reasoning(server, owner):
    Budget.objects.create(scope="site", period="day", tokens=100_000)
    server.script(held := hold())
    run = agents.start("helper", "Hard", user=owner)
    assert held.reached.wait(20)
    assert 25_000 < BudgetUse.objects.get().reserved_tokens < 26_000
    held.release()
    assert control.wait_for(run, 20).status == "succeeded"
