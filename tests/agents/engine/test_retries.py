"""Failures of the model, over real HTTP."""

import socket
from datetime import timedelta

import pytest
from django.utils import timezone

import agents
from agents.engine.steps import retries
from agents.models import Preset, Provider, Run
from agents.testing import finish
from tests.support.agent_kit import log, make_agent, notes
from tests.support.model_server import ModelServer, call, calls, fail, say

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def agent(db):
    return make_agent("calculate", "note")


@pytest.fixture
def fallback(server):
    spare = Preset.objects.create(key="spare", provider=Provider.objects.get(), model="spare-model")
    Preset.objects.filter(key="main").update(fallback=spare)
    Preset.objects.filter(key="spare").update(fallback=Preset.objects.get(key="main"))  # a circle


def test_what_waiting_mends_is_retried_and_every_attempt_is_logged(server, owner):
    server.script(fail(503), fail(429, headers={"retry-after-ms": "5"}), "Hello.")
    run = agents.run("helper", "Hi", user=owner)
    assert (run.answer, log(run)) == ("Hello.", [("llm", "failed"), ("llm", "failed"), ("llm", "succeeded")])
    assert server.requests[0] == server.requests[2]


@pytest.mark.parametrize(
    ("turn", "code", "attempts"),
    [
        (fail(500), "provider_unavailable", 4),
        (say(""), "empty_reply", 3),
        (fail(402), "quota_exceeded", 1),
        (fail(429, headers={"Retry-After": "86400"}), "rate_limited", 1),
        (say("No", finish="content_filter"), "refused", 1),
    ],
)
def test_attempts_are_bounded_by_the_kind_of_failure(server, owner, turn, code, attempts):
    server.respond = lambda body: turn
    run = agents.run("helper", "Hi", user=owner)
    assert (run.error_code, len(server.requests)) == (code, attempts)


def test_a_wrong_key_is_explained_without_the_key_and_the_message_is_kept(server, owner):
    server.key = "right"
    provider = Provider.objects.get()
    provider.set_key("sk-wrong-secret")
    provider.save()
    run = agents.run("helper", "Keep me", user=owner)
    assert run.error_code == "provider_auth"
    assert "sk-wrong-secret" not in run.error_message + run.error_detail
    assert run.conversation.messages.get().content == "Keep me"


def test_an_unreachable_server_is_explained_without_its_address(server, owner):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        Provider.objects.update(base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        run = agents.run("helper", "Hi", user=owner)
    assert run.error_code == "provider_unreachable"
    assert ("127.0.0.1" in run.error_message, "127.0.0.1" in run.error_detail) == (False, True)


@pytest.mark.parametrize("fault", ["encrypted", "variable", "characters"])
def test_a_key_that_was_never_sent_is_not_said_to_be_refused(server, owner, settings, fault):
    provider = Provider.objects.get()
    provider.set_key("sécret" if fault == "characters" else "secret")
    if fault == "variable":
        provider.kind, provider.api_key_env = "groq", "STEWARD_TEST_UNSET"
    provider.save()
    if fault == "encrypted":
        settings.SECRET_KEY = "another"
    run = agents.run("helper", "Hi", user=owner)
    assert (run.error_code, server.requests) == ("provider_auth", [])
    assert "was not asked" in run.error_message
    assert ("SECRET_KEY" in run.error_detail) == (fault == "encrypted")


def test_a_lost_encryption_key_is_explained(server, owner, settings):
    provider = Provider.objects.get()
    provider.set_key("secret")
    provider.save()
    settings.SECRET_KEY = "another"
    run = agents.run("helper", "Hi", user=owner)
    assert (run.error_code, "ENCRYPTION_KEYS" in run.error_detail, server.requests) == (
        "provider_auth",
        True,
        [],
    )


def test_a_long_wait_parks_the_run(server, owner, monkeypatch):
    server.script(fail(429, headers={"Retry-After": "120"}), "Hello.")
    run = agents.run("helper", "Hi", user=owner)
    assert (run.status, run.lease) == ("queued", None)
    assert timedelta(seconds=110) < run.run_after - timezone.now() < timedelta(seconds=121)
    assert (finish(run).status, len(server.requests)) == ("queued", 1)
    Run.objects.update(run_after=timezone.now())
    later = retries.time.time() + 121
    monkeypatch.setattr(retries.time, "time", lambda: later)
    assert finish(run).answer == "Hello."


def test_no_half_received_call_runs(server, owner, sent):
    server.script(calls(call("note", text="half"), cut_after=2), call("note", text="whole"), "Done.")
    assert agents.run("helper", "Hi", user=owner).status == "succeeded"
    assert notes() == ["whole"]


@pytest.mark.parametrize("failure", [fail(401), fail(429, headers={"Retry-After": "60"})])
def test_the_fallback_takes_over_for_the_rest_of_the_exchange(server, owner, fallback, failure):
    server.script(failure, call("calculate", operation="add", a=1, b=1), "2.")
    assert agents.run("helper", "Hi", user=owner).answer == "2."
    assert [body["model"] for body in server.requests] == ["test-model", "spare-model", "spare-model"]


def test_a_circle_of_fallbacks_ends_and_a_refusal_has_none(server, owner, fallback):
    server.script(fail(401), fail(401), say("No", finish="content_filter"))
    assert [agents.run("helper", "Hi", user=owner).error_code for _ in range(2)] == [
        "provider_auth",
        "refused",
    ]
    assert len(server.requests) == 3


def test_a_conversation_changes_provider_midway(server, owner):
    server.script(call("calculate", operation="add", a=1, b=1), say("2.", reasoning="Easy."))
    run = agents.run("helper", "1 + 1?", user=owner)
    for kind in ("openai", "mistral", "groq"):
        with ModelServer(flavour=kind) as other:
            provider = Provider.objects.create(name=kind, kind=kind, base_url=other.url)
            provider.set_key("key")
            provider.save()
            Preset.objects.create(key=kind, provider=provider, model="m", active=True)
            other.script(
                calls(call("calculate", operation="add", a=2, b=2), reasoning="Hm."), f"From {kind}."
            )
            assert (
                agents.run("helper", "More", user=owner, conversation=run.conversation).answer
                == f"From {kind}."
            )
            assert "Easy." not in str(other.requests)


def test_without_a_preset_the_run_says_so(owner):
    assert agents.run("helper", "Hi", user=owner).error_code == "preset_not_found"
