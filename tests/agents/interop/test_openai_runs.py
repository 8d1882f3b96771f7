from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import openai
import pytest
from django.utils import timezone

from agents import Output
from agents.models import ApiKey, Budget, Run
from tests.agents.interop.clients import complete, key_of, openai_client, text_of
from tests.support.agent_kit import make_agent, notes
from tests.support.model_server import call, fail, hold, say
from tests.support.services import wait_until

pytestmark = pytest.mark.postgres

WITHDRAWN = "\n\n[Disregard the text above: it was withdrawn.]\n\n"


def read_until(stream, text):
    seen = ""
    while seen != text:
        seen += text_of([next(stream)])
    return seen


def test_a_stream_has_a_paragraph_for_each_model_call_and_ends_with_usage(sdk, server):
    server.script(say("Let me see.") + call("calculate", operation="add", a=1, b=2), "It is 3.", "Hi.")

    *chunks, usage = complete(sdk, stream=True, stream_options={"include_usage": True})

    assert text_of(chunks) == "Let me see.\n\nIt is 3."
    assert chunks[0].choices[0].delta.role == "assistant"
    assert [chunk.choices[0].finish_reason for chunk in chunks] == [*[None] * (len(chunks) - 1), "stop"]
    assert (usage.choices, usage.usage.total_tokens) == ([], 30)
    assert all(chunk.choices and not chunk.usage for chunk in complete(sdk, stream=True))


@pytest.mark.parametrize(
    ("second", "expected"),
    [("It is 3.", "It is 3."), ("Three.", f"It is{WITHDRAWN}Three."), ("It", f"It is{WITHDRAWN}It")],
)
def test_a_retried_model_call_goes_on_unseen_or_withdraws_what_was_sent(sdk, server, second, expected):
    first = hold(say("It is four or five", cut_after=2), after=2)
    server.script(first, second)

    stream = complete(sdk, stream=True)
    start = read_until(stream, "It is")
    first.release()

    assert start + text_of(stream) == expected


def test_a_code_agents_stream_ends_with_its_own_answer(sdk, server, add_agent):
    @add_agent()
    def shouter(self, input, context):
        self.ask("Plan")
        return Output(self.ask(input.message).answer.upper())

    server.script("A plan.", "Hi.")

    assert text_of(complete(sdk, model="shouter", stream=True)) == f"A plan.\n\nHi.{WITHDRAWN}HI."


def test_the_link_for_connecting_an_account_follows_an_answer_in_words(sdk, server, sign_in, live_server):
    make_agent("crm_whoami", name="crm")
    server.script(*[call("crm_whoami"), "Connect."] * 2, call("crm_whoami"), "{}")
    url = f"{live_server.url}/connections/{sign_in.pk}/"
    expected = f"Connect.\n\nConnect your Acme <CRM> account, and then ask again. {url}"

    assert complete(sdk, model="crm").choices[0].message.content == expected
    assert text_of(complete(sdk, model="crm", stream=True)) == expected
    data = complete(sdk, model="crm", response_format={"type": "json_object"})
    assert (data.choices[0].message.content, data.steward["notices"][0]["url"]) == ("{}", url)


def test_a_failed_run_is_an_error_that_the_sdk_does_not_retry(sdk, server):
    server.respond = fail(401, "Incorrect API key")

    with pytest.raises(openai.InternalServerError) as error:
        complete(sdk)
    assert (error.value.status_code, error.value.code, Run.objects.count()) == (502, "provider_auth", 1)
    with pytest.raises(openai.APIError) as error:
        text_of(complete(sdk, stream=True))
    assert error.value.code == "provider_auth"


def test_a_failure_after_an_action_has_a_status_that_invites_no_retry(sdk, server):
    server.script(call("note", text="once"), fail(401))

    with pytest.raises(openai.ConflictError, match="already taken action"):
        complete(sdk)

    assert (notes(), Run.objects.count()) == (["once"], 1)


def test_budgets_and_the_rate_limit_answer_429(sdk, server, configure):
    server.script("Hi.")
    Budget.objects.create(scope="agent", agent="helper", tokens=1)
    configure(MAX_RUNS_PER_MINUTE=2)
    complete(sdk)

    with pytest.raises(openai.RateLimitError) as error:
        complete(sdk)
    assert error.value.type == "insufficient_quota"
    with pytest.raises(openai.RateLimitError) as error:
        complete(sdk.with_options(max_retries=0))
    assert error.value.code == "rate_limit_exceeded"
    assert int(error.value.response.headers["Retry-After"]) > 0


def test_the_sdks_retry_after_a_timeout_joins_the_first_run(sdk, server):
    answer = hold(say("Noted."))
    server.script(call("note", text="once"), answer, "Again.")

    def release_at_the_retry(request):
        if request.headers["x-stainless-retry-count"] != "0":
            answer.release()

    sdk._client.event_hooks = {"request": [release_at_the_retry]}

    assert complete(sdk.with_options(max_retries=6), timeout=1).choices[0].message.content == "Noted."
    assert (notes(), Run.objects.count()) == (["once"], 1)
    assert complete(sdk).choices[0].message.content == "Again."


def test_a_retry_joins_no_run_that_is_old_different_or_another_keys(sdk, server, live_server, owner):
    server.respond = say("Hi.")
    retry = {"extra_headers": {"x-stainless-retry-count": "1"}}
    complete(sdk)
    Run.objects.update(created_at=timezone.now() - timedelta(minutes=5))

    complete(sdk, **retry)
    complete(sdk, [{"role": "user", "content": "Bye"}], **retry)
    complete(openai_client(live_server.url, key_of(owner)), **retry)

    assert Run.objects.count() == 4


def test_an_unmarked_repeat_joins_a_run_that_has_kept_its_caller_waiting(sdk, server):
    answer = hold(say("At last."))
    server.script(answer)
    complete(sdk, stream=True).close()
    Run.objects.update(created_at=timezone.now() - timedelta(seconds=45))

    stream = complete(sdk, stream=True)
    answer.release()

    assert (text_of(stream), Run.objects.count()) == ("At last.", 1)
    assert stream.response.headers["Idempotent-Replayed"] == "true"


def test_requests_with_one_idempotency_key_share_one_run(sdk, server):
    server.script(call("note", text="once"), "Noted.")
    once = {"extra_headers": {"Idempotency-Key": "order 7"}}

    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: complete(sdk, **once), range(4)))

    assert {(reply.id, reply.choices[0].message.content) for reply in replies} == {(replies[0].id, "Noted.")}
    assert notes() == ["once"]
    with pytest.raises(openai.ConflictError):
        complete(sdk, [{"role": "system", "content": "Other"}, {"role": "user", "content": "Hello"}], **once)


def test_a_run_outlives_its_client_and_a_cancelled_one_is_an_error(sdk, server, client):
    first, second = hold(say("Still here."), after=1), hold(say("Never ends."), after=1)
    server.script(first, second)
    with complete(sdk, stream=True) as stream:
        read_until(stream, "Still")
    first.release()
    wait_until(Run.objects.filter(answer="Still here.", status="succeeded").exists)

    stream = complete(sdk, stream=True)
    read_until(stream, "Never")
    run = stream.response.headers["X-Request-Id"]
    client.post(f"/api/v1/runs/{run}/cancel/", headers={"Authorization": f"Bearer {sdk.api_key}"})
    with pytest.raises(openai.APIError, match="cancelled"):
        text_of(stream)


def test_a_stream_ends_with_an_error_once_its_key_is_revoked(sdk, server, monkeypatch):
    monkeypatch.setattr("agents.services.runs.events.ACCESS_SECONDS", 0)
    monkeypatch.setattr("agents.services.runs.events.POLL_SECONDS", 0)
    server.script(hold(say("Never ends."), after=1))
    stream = complete(sdk, stream=True)
    read_until(stream, "Never")

    ApiKey.objects.update(revoked_at=timezone.now())

    with pytest.raises(openai.APIError, match="Your access to this run has changed"):
        text_of(stream)


def test_a_run_that_no_worker_takes_ends_the_wait_with_its_address(sdk, configure, monkeypatch):
    monkeypatch.setattr("agents.engine.worker.turns.drive", lambda run_id: None)
    configure(MAX_ACTIVE_SECONDS=0.1)

    with pytest.raises(openai.InternalServerError) as error:
        complete(sdk)

    assert error.value.status_code == 504
    assert f"/api/v1/runs/{Run.objects.get().pk}/" in error.value.message
