"""A provider that is down or crowded, over real HTTP and without Redis."""

import time
from datetime import timedelta

import pytest
from django.utils import timezone

import agents
from agents import testing
from agents.engine.steps import line
from agents.models import Budget, BudgetUse, Preset, Provider, Run
from agents.services.access import Actor
from agents.services.runs import control
from agents.services.runs.describing import describe_run
from agents.services.runs.events import follow
from agents.testing import ScriptedModel, finish
from tests.support.agent_kit import make_agent
from tests.support.crowded_model import Crowded
from tests.support.model_server import call, fail, hold, say
from tests.support.services import wait_until

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]
threaded = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def patient(server, configure):
    configure(PROVIDER_WAIT_SECONDS=600, RETRY_BASE_SECONDS=1)
    make_agent("calculate")


@pytest.fixture
def skip(monkeypatch):
    """Lets seconds pass at once. So does every wait that a run makes on its thread."""
    real_time, real_now, passed = time.time, timezone.now, [0]

    def advance(seconds):
        passed[0] += seconds

    monkeypatch.setattr(time, "time", lambda: real_time() + passed[0])
    monkeypatch.setattr(timezone, "now", lambda: real_now() + timedelta(seconds=passed[0]))
    monkeypatch.setattr("agents.engine.journal.lease.Lease.sleep", lambda _, seconds: advance(seconds))
    return advance


@pytest.fixture
def spare(server):
    spare = Preset.objects.create(key="spare", provider=Provider.objects.get(), model="spare-model")
    Preset.objects.filter(key="main").update(fallback=spare)


def start(user, message="Hi"):
    return agents.start("helper", message, user=user)


def work(runs, skip, seconds):
    """What a worker does in so long."""
    until = time.time() + seconds
    while time.time() < until and Run.objects.filter(finished_at=None).exists():
        line.call_up_everywhere()
        for run in Run.objects.filter(status="queued", root=None, run_after__lte=timezone.now()):
            finish(run)
        skip(max(1, seconds / 40))
    return [Run.objects.get(pk=run.pk) for run in runs]


def models_asked(server):
    return [body["model"] for body in server.requests]


@pytest.mark.parametrize(
    "failure", [fail(503), fail(529), fail(429), fail(429, headers={"Retry-After": "0"})]
)
@pytest.mark.slow
def test_a_run_is_parked_through_nine_minutes_of_outage_and_says_so(server, owner, skip, failure):
    Budget.objects.create(scope="site", period="day", tokens=10**9)
    server.respond = failure
    [run] = work([start(owner)], skip, 540)
    assert (run.status, run.lease, BudgetUse.objects.get().reserved_tokens) == ("queued", None, 0)
    delay = describe_run(Actor(owner), run)["delay"]
    assert delay["code"] == "provider_unavailable"
    assert next(follow(Actor(owner), run)).data == {"status": "queued", "delay": delay}
    assert len(server.requests) < 70
    server.respond = "Back."
    [run] = work([run], skip, 25)
    assert (run.answer, run.delay) == ("Back.", "")


@pytest.mark.parametrize("count", [1, 6])
@pytest.mark.slow
def test_waiting_ends_at_the_setting(server, owner, skip, configure, count):
    configure(PROVIDER_WAIT_SECONDS=30)
    server.respond = fail(503)
    runs = work([start(owner) for _ in range(count)], skip, 20)
    assert {run.status for run in runs} == {"queued"}
    runs = work(runs, skip, 50)
    assert {(run.error_code, run.delayed_by) for run in runs} == {("provider_unavailable", None)}


def test_runs_share_one_back_off_and_all_go_on_when_a_trial_call_succeeds(server, owner, skip):
    server.respond = fail(503)
    runs = [finish(start(owner)) for _ in range(3)]
    before = len(server.requests)
    runs += [finish(start(owner)) for _ in range(15)]
    work(runs, skip, 15)
    assert len(server.requests) - before <= 6
    server.respond = "Back."
    assert {run.answer for run in work(runs, skip, 20)} == {"Back."}


def test_a_time_to_wait_binds_others_too_until_someone_edits_the_provider(server, owner, teammate, skip):
    server.script(fail(429, headers={"Retry-After": "40"}), "Hello.")
    finish(start(owner))
    [other] = work([start(teammate)], skip, 30)
    assert (other.status, len(server.requests)) == ("queued", 1)
    Provider.objects.get().save()
    line.call_up_everywhere()
    assert finish(other).answer == "Hello."


@pytest.mark.slow
def test_a_request_that_always_breaks_the_server_holds_up_nobody_else(server, owner, teammate, skip):
    server.respond = lambda body: fail(500) if "poison" in str(body) else "Fine."
    work([start(owner, "poison")], skip, 40)
    assert finish(start(teammate)).answer == "Fine."
    work([start(owner, "poison") for _ in range(3)], skip, 40)
    assert work([start(teammate)], skip, 40)[0].answer == "Fine."


def test_a_fallback_takes_over_without_waiting_and_the_preset_is_used_again_later(server, owner, skip, spare):
    server.respond = lambda body: fail(503) if body["model"] == "test-model" else "Spare."
    assert [finish(start(owner)).answer for _ in range(3)] == ["Spare."] * 3
    server.requests.clear()
    assert (finish(start(owner)).answer, models_asked(server)) == ("Spare.", ["spare-model"])
    server.respond = lambda body: body["model"]
    skip(6)
    assert [finish(start(owner)).answer for _ in range(2)] == ["test-model"] * 2


@pytest.mark.parametrize(("status", "back"), [(503, "test-model"), (503, "spare-model"), (401, "test-model")])
@pytest.mark.slow
def test_when_the_fallback_fails_too_the_first_to_come_back_answers(server, owner, skip, spare, status, back):
    server.respond = down = lambda body: fail(503 if body["model"] == "test-model" else status)
    runs = work([start(owner) for _ in range(4)], skip, 60)
    assert {run.status for run in runs} == {"queued"}
    server.respond = lambda body: back if body["model"] == back else down(body)
    assert {run.answer for run in work(runs, skip, 80)} == {back}


@pytest.mark.parametrize("status", [503, 401])
@pytest.mark.slow
def test_waiting_for_two_presets_ends_too(server, owner, skip, spare, configure, status):
    configure(PROVIDER_WAIT_SECONDS=30)
    server.respond = lambda body: fail(503 if body["model"] == "test-model" else status)
    assert {run.status for run in work([start(owner) for _ in range(4)], skip, 120)} == {"failed"}


def test_attempts_that_are_paid_for_stay_few_also_after_an_outage(server, owner, skip):
    server.script(*[fail(503)] * 6)
    server.respond = say("Half an answer", cut_after=2)
    [run] = work([start(owner)], skip, 100)
    assert (run.error_code, len(server.requests)) == ("stream_cut", 6 + 4)


@pytest.mark.parametrize("code", ["provider_unavailable", "rate_limited", "provider_unreachable"])
def test_scripted_failures_end_a_run_after_four_and_leave_no_trace(owner, skip, code):
    with ScriptedModel(*[testing.fail(code)] * 12, "Hello."):
        runs = [agents.run("helper", "Hi", user=owner) for _ in range(4)]
    assert [run.error_code or run.answer for run in runs] == [code, code, code, "Hello."]


def test_a_child_waits_with_its_parent_and_repeats_nothing(server, owner, skip):
    make_agent(name="boss", delegates=["helper"])
    server.script(call("ask_helper", message="Hi"), *[fail(503)] * 5, "Found.", "Done.")
    run = finish(agents.start("boss", "Go", user=owner))
    assert run.delayed_by["code"] == "provider_unavailable"
    assert (work([run], skip, 60)[0].answer, len(server.requests)) == ("Done.", 8)


def test_a_waiting_run_can_be_stopped_and_outlives_its_provider(server, owner, skip):
    server.respond = fail(429, headers={"Retry-After": "40"})
    _, stopped, orphan = (finish(start(owner)) for _ in range(3))
    stopped = control.cancel_run(Actor(owner), stopped)
    assert (stopped.status, stopped.delayed_by) == ("cancelled", None)
    Preset.objects.all().delete()
    Provider.objects.all().delete()
    line.call_up_everywhere()
    assert finish(orphan).error_code == "preset_not_found"


@threaded
@pytest.mark.slow
def test_max_concurrent_is_never_passed_and_each_end_calls_up_the_next(server, owner):
    Provider.objects.update(max_concurrent=3)
    server.respond = provider = Crowded(100, 0.05, gather=3)
    runs = [start(owner) for _ in range(15)]
    assert {control.wait_for(run, 30).answer for run in runs} == {"Done."}
    assert (provider.peak, len(server.requests)) == (3, 15)


@threaded
def test_someone_with_no_call_under_way_goes_ahead_of_a_long_line(server, owner, teammate):
    Provider.objects.update(max_concurrent=2)
    server.script(first := hold(), second := hold())
    server.respond = "Done."
    runs = [start(owner), start(owner)]
    assert first.reached.wait(20)
    assert second.reached.wait(20)
    runs += [start(owner, "More"), start(owner, "More"), start(teammate, "Mine")]
    wait_until(
        lambda: Run.objects.filter(status="queued", delay="provider_busy").count() == 3, 20, "the line"
    )
    first.release()
    control.wait_for(runs[-1], 30)
    second.release()
    assert {control.wait_for(run, 30).status for run in runs} == {"succeeded"}
    assert server.requests[2]["messages"][-1]["content"] == "Mine"


@threaded
def test_agents_run_waits_for_its_turn_and_returns_the_answer(server, owner):
    Provider.objects.update(max_concurrent=1)
    server.respond = provider = Crowded(100, 0.3)
    first = start(owner)
    wait_until(lambda: server.requests, 20, "the first call")
    assert (agents.run("helper", "Hi", user=owner).answer, provider.peak) == ("Done.", 1)
    assert control.wait_for(first, 30).answer == "Done."


@threaded
def test_a_limit_is_learnt_from_429s_and_rises_again(server, owner, skip):
    server.script(*(held := [hold(), hold()]), fail(429, headers={"Retry-After": "10"}))
    server.respond = "Done."
    served = [start(owner), start(owner)]
    assert all(each.reached.wait(20) for each in held)
    runs = []
    for delay in ("provider_unavailable", "provider_busy"):
        runs.append(start(owner))
        wait_until(Run.objects.filter(pk=runs[-1].pk, status="queued", delay=delay).exists, 20, delay)
    assert len(server.requests) == 3
    skip(14)
    assert [finish(run).answer for run in runs] == ["Done."] * 2
    for each in held:
        each.release()
    assert {control.wait_for(run, 30).status for run in served} == {"succeeded"}
