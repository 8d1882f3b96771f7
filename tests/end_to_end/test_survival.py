"""Real workers, Redis and PostgreSQL, each made to fail at the worst moment."""

import os
import signal
import subprocess
import sys
import uuid

import pytest

from tests.support.model_server import ModelServer, call, hold, say
from tests.support.probe_site import ProbeSite
from tests.support.services import Postgres, Redis, end_process, wait_until

pytestmark = [pytest.mark.needs_redis, pytest.mark.needs_postgres]

LEASE = 6  # a write gets a third of it


@pytest.fixture(scope="module")
def shared(redis_server, postgres_server):
    # Servers of its own, because it restarts them.
    with (
        ModelServer() as model,
        Redis() as redis,
        Postgres() as postgres,
        ProbeSite(model, lease=LEASE, redis=redis, postgres=postgres) as site,
    ):
        site.model, site.redis, site.postgres = model, redis, postgres
        yield site


@pytest.fixture
def site(shared):
    shared.model.reset()
    shared.ready_workers(2)
    yield shared
    assert shared.model.refusals == []


@pytest.fixture
def marker():
    return uuid.uuid4().hex


def text_of(events):
    text = ""
    for _, kind, data in events:
        text = "" if kind == "reset" else text + (data["text"] if kind == "text" else "")
    return text


def until_text(events):
    return [next(event for event in events if event[1] == "text")]


def kill(worker):
    end_process(worker, signal.SIGKILL)


def test_a_killed_workers_run_goes_on_from_its_last_finished_step(site, marker):
    held = hold(say("Lost words here"), after=1)
    site.model.script(call("look", marker=marker), held, "Finished.")
    run = site.ask(marker, agent="stepper")
    assert held.reached.wait(30)
    kill(site.holder(run))
    assert site.wait(run)["answer"] == "Finished."
    assert (site.kinds(marker), site.bookings().count(marker)) == (["notify", "look"], 1)
    assert len(site.model.requests) == 3
    assert site.model.requests[1] == site.model.requests[2]
    assert site.run(run)["usage"]["estimated"]  # the lost call counts


def test_a_kill_during_each_effect_repeats_only_what_is_safe(site, marker):
    def turn(body):
        question = body["messages"][0]["content"]
        if len(body["messages"]) == 1:
            return call(question, marker=question + marker, pause=-1)
        return say(body["messages"][-1]["content"])

    site.model.respond = turn
    end_process(site.live_workers()[1])
    site.start_worker().send_signal(signal.SIGSTOP)  # so that one worker gets them all
    runs = {tool: site.ask(tool) for tool in ("notify", "charge", "look")}
    wait_until(lambda: all(site.kinds(tool + marker) for tool in runs))
    holder, runs["book"] = site.holder(runs["look"]), site.ask("book")  # last, as a write may not take long
    wait_until(lambda: site.kinds("book" + marker))
    kill(holder)
    site.workers[-1].send_signal(signal.SIGCONT)
    for tool in runs:
        site.release(tool + marker)
    answers = {tool: site.wait(run)["answer"] for tool, run in runs.items()}

    assert (site.kinds("notify" + marker), "unknown" in answers["notify"]) == (["notify"], True)
    assert site.steps(runs["notify"])[1] == ("tool", "unknown")
    assert site.kinds("charge" + marker) == [f"charge:{runs['charge']}-1"] * 2
    assert site.kinds("look" + marker) == ["look"] * 2
    assert (site.kinds("book" + marker), site.bookings().count("book" + marker)) == (["book"] * 2, 1)


def test_a_frozen_worker_that_wakes_can_write_nothing(site, marker):
    held = hold(say("Stale words") + call("book", marker=marker), after=1)
    site.model.script(held, "Fresh answer.")
    run = site.ask("Go")
    events = site.events(run)
    seen = until_text(events)
    frozen = site.holder(run)
    frozen.send_signal(signal.SIGSTOP)
    os.waitpid(frozen.pid, os.WUNTRACED)  # on a busy machine its threads run on for a moment
    try:
        held.release()
        seen += events
        before = site.sql(f"SELECT * FROM steward_run WHERE id = '{run}'"), site.steps(run)
    finally:
        frozen.send_signal(signal.SIGCONT)
    end_process(frozen)  # it finishes with the run before it exits
    assert text_of(seen) == "Fresh answer."
    assert before == (site.sql(f"SELECT * FROM steward_run WHERE id = '{run}'"), site.steps(run))
    assert (site.kinds(marker), frozen.returncode) == ([], 0)


def test_a_run_that_kills_its_worker_is_given_up_and_its_neighbour_is_not(site, marker):
    def turn(body):
        if body["messages"][0]["content"] == "Poison":
            return call("crash", marker=marker)
        return call("look", marker="slow" + marker, pause=-1) if len(body["messages"]) == 1 else "Survived."

    site.model.respond = turn
    end_process(site.live_workers()[1])
    neighbour = site.ask("Innocent")
    wait_until(lambda: site.kinds("slow" + marker))
    poison = site.ask("Poison")
    for crashes in (1, 2, 3):
        wait_until(lambda: not site.live_workers(), 60)
        assert len(site.kinds(marker)) == crashes
        if crashes == 2:
            site.release("slow" + marker)
        site.start_worker()
    assert site.wait(poison)["error"]["code"] == "worker_crashed"
    assert site.wait(neighbour)["answer"] == "Survived."


def test_a_message_that_arrives_twice_or_not_at_all(site, marker):
    site.model.script(held := hold(call("book", marker=marker)), "Once.", "Found.")
    run = site.ask("Go")
    assert held.reached.wait(30)
    site.shell(
        f"from agents.engine.worker.dispatch import send_to_celery as send; send({run!r}); send({run!r})"
    )
    held.release()
    assert (site.wait(run)["answer"], site.bookings().count(marker)) == ("Once.", 1)
    site.redis.kill()
    try:
        assert site.wait(site.ask("Redis is down"))["answer"] == "Found."
    finally:
        site.redis.start()
    assert len(site.model.requests) == 3


def test_redis_restarts_empty_in_the_middle_of_an_answer(site):
    site.model.script(held := hold(say("One two three four"), after=1))
    run = site.ask("Count")
    seen = until_text(site.events(run))
    site.redis.kill()
    site.redis.start()
    held.release()
    assert text_of([*seen, *site.events(run, seen[0][0])]) == "One two three four"
    assert (len(site.model.requests), len(site.live_workers())) == (1, 2)


def test_a_late_listener_catches_up_and_an_open_one_hears_again_after_redis_is_back(site):
    site.model.script(first := hold(call("calculate", operation="add", a=1, b=1)))
    site.model.script(second := hold(say("One two"), after=1))
    early = site.events(run := site.ask("Count"))
    next(early)
    assert first.reached.wait(30)
    site.redis.kill()
    site.redis.start()
    first.release()
    # The model is still writing, so this text is in no journal.
    assert text_of(until_text(early)) == "One"
    late = site.events(run)
    assert text_of(until_text(late)) == "One"
    second.release()
    assert text_of(early) == text_of(late) == " two"


def test_a_reply_that_arrives_while_postgresql_is_down_is_not_paid_for_twice(site, marker):
    site.model.script(held := hold(call("book", marker=marker)), "Kept.")
    run = site.ask("Go")
    assert held.reached.wait(30)
    site.postgres.stop()
    held.release()
    site.postgres.start()
    assert site.wait(run)["answer"] == "Kept."
    assert (len(site.model.requests), site.bookings().count(marker)) == (2, 1)


def test_cancel_reaches_a_worker_whose_model_is_silent(site):
    site.model.script(held := hold(say("Partial answer"), after=1))
    run = site.ask("Go")
    until_text(site.events(run))
    cancelled = site.api.post(f"/api/v1/runs/{run}/cancel/").json()
    assert (cancelled["status"], cancelled["answer"], held.hung_up.wait(10)) == ("cancelled", "Partial", True)


def test_open_streams_and_waiting_runs_hold_no_connection(site):
    held = hold(say("One two"), after=1)
    site.model.respond = lambda body: held
    streams = [site.events(site.ask("Wait")) for _ in range(30)]  # three times the pool
    assert [text_of(until_text(stream)) for stream in streams] == ["One"] * 30
    assert site.api.get("/api/v1/agents/").status_code == 200
    held.release()
    assert [list(stream)[-1][2]["status"] for stream in streams] == ["succeeded"] * 30


@pytest.mark.parametrize("pool", ["threads", "processes"])
def test_sigterm_hands_runs_back_and_lets_an_external_call_finish(site, marker, pool):
    held = hold()

    def turn(body):
        if body["messages"][0]["content"] == "Talk":
            return "Taken over." if held.reached.is_set() else held
        return call("notify", marker=marker, pause=-1) if len(body["messages"]) == 1 else "Notified."

    site.model.respond = turn
    for worker in site.live_workers():
        end_process(worker)
    assert site.client().get("/healthz").json()["worker"] is False
    # With a lease this long, only handing back can free the runs in time.
    command = [sys.executable, "-m", "celery", "-A", "project", "worker", "-P", pool, "-c", "2"]
    env = {**site.env, "STEWARD_LEASE_SECONDS": "600", "PYTHONPATH": ":".join(sys.path)}
    site.workers.append(worker := site._spawn(command, f"celery-{pool}", env=env))
    talking, acting = site.ask("Talk"), site.ask("Act")
    assert held.reached.wait(60)
    wait_until(lambda: site.kinds(marker))
    worker.terminate()
    site.start_worker()
    assert site.wait(talking)["answer"] == "Taken over."
    with pytest.raises(subprocess.TimeoutExpired):
        worker.wait(0)
    site.release(marker)
    assert (site.wait(acting)["answer"], worker.wait(30)) == ("Notified.", 0)
    assert site.steps(acting)[1] == ("tool", "succeeded")
