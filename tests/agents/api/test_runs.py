from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from agents.models import Run
from agents.testing import call, fail
from tests.agents.api.conftest import error_of, grant, logged_in, parse_events, with_key
from tools.plumbing import jsontext

pytestmark = pytest.mark.postgres


def events_of(api, run, query="", **headers):
    reply = api.call("GET", f"runs/{run['id']}/events/{query}", **headers)
    return parse_events(b"".join(reply.streaming_content).decode())


def test_a_run_reports_its_answer_usage_and_steps(api, model):
    model.script(call("calculate", operation="add", a=1, b=2), "It is 3.")
    started = api.start("What is 1 + 2?")
    run = api.finish(started)
    assert (started["status"], run["status"], run["answer"]) == ("queued", "succeeded", "It is 3.")
    assert run["usage"]["input_tokens"] == 20
    steps = api.read(f"runs/{run['id']}/steps/")["results"]
    assert [step["kind"] for step in steps] == ["llm", "tool", "llm"]
    assert "result" not in steps[1]


def test_a_failed_run_is_a_reply_with_its_error_and_keeps_the_message(api, model):
    model.script(fail("provider_auth"))
    run = api.ask("Keep me")
    assert (run["status"], run["error"]["code"]) == ("failed", "provider_auth")
    assert api.read(f"conversations/{run['conversation']}/messages/")["results"][0]["content"] == "Keep me"


def test_text_and_numbers_arrive_as_they_were_sent(api):
    body = r'{"agent": "helper", "message": "  a\u0000b\ud800\n", "data": 0.12345678901234567890123}'
    run = Run.objects.get(pk=api.call("POST", "runs/", body).json()["id"])
    assert run.message == "  ab\ufffd\n"
    assert run.input["data"] == Decimal("0.12345678901234567890123")
    Run.objects.update(data=run.input["data"])
    assert b'"data": 0.12345678901234567890123,' in api.call("GET", f"runs/{run.pk}/").content


def test_the_longest_message_fits_however_it_is_escaped(api):
    assert api.start("😀" * 200_000)["status"] == "queued"
    too_long = api.call("POST", "runs/", {"agent": "helper", "message": "a" * 200_001})
    assert error_of(too_long) == (400, "message_too_long")


def test_a_busy_conversation_refuses_a_message_until_it_is_cancelled(api):
    run = api.start()
    second = {"agent": "helper", "message": "More", "conversation": run["conversation"]}
    assert error_of(api.call("POST", "runs/", second)) == (409, "conversation_busy")
    assert api.call("POST", f"runs/{run['id']}/cancel/").json()["status"] == "cancelled"
    assert api.call("POST", "runs/", second).status_code == 201


def test_wait_gives_the_run_as_it_is_when_the_time_is_up(api):
    assert api.start(wait=0.05)["status"] == "queued"


def test_an_idempotency_key_repeats_only_the_same_request(api, teammate):
    def send(client, message):
        return client.call("POST", "runs/", {"agent": "helper", "message": message}, Idempotency_Key="k")

    first = send(api, "Hello").json()
    assert send(api, "Hello").json()["id"] == first["id"]
    assert error_of(send(api, "Other")) == (409, "idempotency_conflict")
    assert send(with_key(teammate), "Hello").json()["id"] != first["id"]


def test_files_sent_with_a_run_reach_the_model_and_count_for_idempotency(api, model):
    uploaded = api.call("POST", "uploads/", form={"file": SimpleUploadedFile("first.txt", b"alpha")}).json()

    def send(content):
        files = [uploaded["id"], SimpleUploadedFile("second.txt", content)]
        form = {"agent": "helper", "attachments": files, "stateless": "true", "data": '{"a": 1}'}
        return api.call("POST", "runs/", form=form, Idempotency_Key="k")

    run = send(b"beta").json()
    assert send(b"beta").json()["id"] == run["id"]
    assert error_of(send(b"gamma")) == (409, "idempotency_conflict")
    model.script("Read.")
    assert api.finish(run)["conversation"] is None
    assert all(word in model.requests[0].messages[-1]["content"] for word in ("alpha", "beta"))
    assert Run.objects.get().input["data"] == {"a": 1}


@pytest.mark.parametrize("as_form", [False, True])
def test_a_message_can_be_marked_untrusted_which_counts_for_idempotency(api, as_form):
    def send(key, **more):
        body = {"agent": "helper", "message": "Hi", **more}
        return api.call("POST", "runs/", **{"form" if as_form else "body": body}, Idempotency_Key=key)

    marked, plain = send("a", untrusted=True).json()["id"], send("b").json()["id"]
    assert [bool(Run.objects.get(pk=pk).untrusted) for pk in (marked, plain)] == [True, False]
    assert [send("a", untrusted=True).json()["id"], send("b", untrusted=False).json()["id"]] == [
        marked,
        plain,
    ]
    assert error_of(send("a")) == error_of(send("b", untrusted=True)) == (409, "idempotency_conflict")
    assert error_of(send("c", untrusted="perhaps")) == (400, "invalid_request")
    as_released = jsontext.digest(["helper", "Hi", False, None, ["None", "None"]])
    assert Run.objects.get(pk=plain).request_digest == as_released


def test_too_many_runs_are_told_when_to_come_back(api, settings):
    settings.STEWARD = settings.STEWARD | {"MAX_RUNS_PER_MINUTE": 1}
    api.start()
    reply = api.call("POST", "runs/", {"agent": "helper", "message": "Again"})
    assert error_of(reply) == (429, "too_many_runs")
    assert 1 <= int(reply["Retry-After"]) <= 61


def test_only_a_logged_in_page_counts_as_chat(api, owner):
    def via(client, **headers):
        reply = client.call("POST", "runs/", {"agent": "helper", "message": "Hi"}, **headers)
        return Run.objects.get(pk=reply.json()["id"]).via

    page = logged_in(owner)
    assert [via(page, X_Steward_Chat="1"), via(page), via(api, X_Steward_Chat="1")] == ["chat", "api", "api"]


def test_runs_are_filtered_and_paged_without_loss_even_when_times_tie(api):
    runs = [api.start() for _ in range(5)]
    Run.objects.update(created_at=runs[0]["created_at"])
    page = api.read("runs/?limit=2&agent=helper")
    seen = page["results"]
    api.call("POST", f"runs/{api.start()['id']}/cancel/")
    while page["next"]:
        page = api.read(page["next"])
        seen += page["results"]
    assert sorted(run["id"] for run in seen) == sorted(run["id"] for run in runs)
    assert len(api.read("runs/?status=cancelled")["results"]) == 1
    assert len(api.read(f"runs/?conversation={runs[1]['conversation']}")["results"]) == 1
    assert api.read("runs/?agent=other") == {"results": [], "next": None}


def test_events_resume_from_any_id_and_stop_after_the_end(api, model):
    model.script(["Let me see.", call("calculate", operation="add", a=1, b=2)], "It is 3.")
    run = api.ask()
    events = events_of(api, run, Accept="application/xml")
    assert [kind for _, kind, _ in events] == ["text", "tool_call", "tool_result", "text", "status", "done"]
    assert events[-1][2] == run
    for index, (last_id, _, _) in enumerate(events[:-1]):
        assert events_of(api, run, Last_Event_ID=last_id) == events[index + 1 :]
        assert events_of(api, run, f"?last_event_id={last_id}") == events[index + 1 :]
    assert api.call("GET", f"runs/{run['id']}/events/", Last_Event_ID=events[-1][0]).status_code == 204


def test_feedback_can_be_given_and_taken_back(api):
    path = f"runs/{api.start()['id']}/feedback/"
    given = {"rating": "down", "comment": "Wrong."}
    assert api.call("POST", path, given).json()["feedback"] == given
    assert api.call("POST", path, {"rating": ""}).json()["feedback"] is None


def test_a_confirmation_shows_its_arguments_and_is_decided_once(api, model):
    model.script(call("unlock_door", door="front", pin="1234"), "Open.")
    run = api.ask()
    (approval,) = run["approvals"]
    assert approval["arguments"] == {"door": "front", "pin": "1234"}
    assert api.read("approvals/")["results"] == [approval]
    assert api.call("POST", f"approvals/{approval['id']}/approve/").json()["decided_by"] == "owner"
    assert error_of(api.call("POST", f"approvals/{approval['id']}/reject/")) == (409, "already_decided")
    assert api.finish(run)["answer"] == "Open."
    assert api.read("approvals/")["results"] == []
    assert api.read("approvals/?status=all")["results"][0]["arguments"]["pin"] != "1234"


def test_staff_approval_takes_the_scope_and_the_reason_reaches_the_model(api, model, staff):
    model.script(call("open_vault"), "I may not.")
    run = api.ask()
    path = f"approvals/{run['approvals'][0]['id']}/"
    grant(staff, "decide_approval")
    assert error_of(api.call("POST", f"{path}approve/")) == (403, "forbidden")
    assert with_key(staff, "run").call("POST", f"{path}approve/").status_code == 404
    assert (
        with_key(staff, "approve").call("POST", f"{path}reject/", {"reason": "Not today"}).status_code == 200
    )
    api.finish(run)
    assert "Not today" in model.requests[1].messages[-1]["content"]
