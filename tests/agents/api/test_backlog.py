"""Runs that someone would wait for are refused while too many are queued."""

import pytest

import agents
from agents.models import Run
from agents.models.published_tool import AGENT_PREFIX
from agents.services.access import Actor
from agents.services.runs.starting import RunRequest, start_run
from tests.agents.api.conftest import error_of, with_key

pytestmark = pytest.mark.postgres
QUESTION = {"agent": "helper", "message": "Hi"}


@pytest.fixture(autouse=True)
def _room_for_four(settings):
    settings.STEWARD = {**settings.STEWARD, "MAX_QUEUED_RUNS": 4}


def test_one_person_gets_half_the_queue_and_only_a_full_one_refuses_newcomers(
    api, model, teammate, outsider, staff, caplog
):
    first, _ = api.start(), api.start()
    refused = api.call("POST", "runs/", QUESTION)
    assert error_of(refused) == (429, "overloaded")
    assert f"in {refused['Retry-After']} seconds" in refused.json()["error"]["message"]
    with_key(teammate).start()
    with_key(outsider).start()
    refused = with_key(staff).call("POST", "runs/", QUESTION)
    assert (*error_of(refused), "Retry-After" in refused) == (503, "overloaded", True)
    assert (Run.objects.count(), "Traceback" in caplog.text) == (4, False)
    model.script("Hello.")
    api.finish(first)
    with_key(staff).start()


def test_a_repeated_request_still_finds_its_run(api):
    replies = [api.call("POST", "runs/", QUESTION, Idempotency_Key=key) for key in "abca"]
    assert [reply.status_code for reply in replies] == [201, 201, 429, 201]


def test_the_openai_endpoint_and_mcp_say_when_to_come_back(api):
    api.start(), api.start()
    reply = api.call(
        "POST",
        "/openai/v1/chat/completions",
        {"model": "helper", "messages": [{"role": "user", "content": "Hi"}]},
    )
    assert (reply.status_code, reply.json()["error"]["code"]) == (429, "overloaded")
    assert (int(reply["Retry-After"]) > 0, "x-should-retry" in reply) == (True, False)
    call = {"name": f"{AGENT_PREFIX}helper", "arguments": {"message": "Hi"}}
    reply = api.call("POST", "/mcp/", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    assert reply.json()["result"]["structuredContent"]["error"]["code"] == "overloaded"
    assert int(reply["Retry-After"]) > 0


def test_work_that_is_queued_on_purpose_is_neither_refused_nor_counted(api, owner):
    for _ in range(5):
        agents.start("helper", "Hi", user=owner)
        start_run(Actor(owner), RunRequest(agent="helper", message="Hi", via="bulk"))
    api.start(), api.start()
    assert agents.start("helper", "Hi", user=owner).status == "queued"
