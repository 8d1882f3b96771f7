"""Which run gets a thread next."""

import threading
import time
from datetime import timedelta

import pytest
from django.utils import timezone

import agents
from agents import Output
from agents.engine import RunThreads
from agents.engine.worker.sweep import due_runs
from agents.models import Run
from agents.services.access import Actor
from agents.services.runs.control import wait_for
from agents.services.runs.starting import RunRequest, create_run
from tests.support.services import wait_until
from tools import ToolContext, execution, tool

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres]


class Desk:
    """Runs note their message as they begin, and those called "slow" then wait to be let go."""

    def __init__(self):
        self.begun, self.go, self.runs = [], threading.Event(), []

    def work(self, message):
        self.begun.append(message)
        if message == "slow":
            self.go.wait(30)

    def queue(self, user, message, via="api"):
        request = RunRequest(agent="clerk", message=message, stateless=True, via=via)
        self.runs.append(create_run(Actor(user), request))
        return self.runs[-1]

    def finish(self):
        self.go.set()
        assert {wait_for(run, 30).status for run in self.runs} == {"succeeded"}


@pytest.fixture
def desk(add_agent):
    desk = Desk()

    @add_agent()
    def clerk(self, input, context):
        desk.work(input.message)
        return Output("Done.")

    yield desk
    desk.go.set()


@pytest.mark.parametrize("via", ["api", "bulk", "test"])
def test_slow_runs_leave_a_thread_for_whoever_has_nothing_running(via, desk, owner, outsider):
    pool = RunThreads(5)
    for _ in range(8):
        pool.submit(desk.queue(owner, "slow", via).pk)
    wait_until(lambda: len(desk.begun) == 4)
    pool.submit((quick := desk.queue(outsider if via == "api" else owner, "quick", "chat")).pk)
    assert (wait_for(quick, 10).status, desk.begun.count("slow")) == ("succeeded", 4)
    desk.finish()


def test_runs_are_taken_in_turn_with_conversations_first(desk, owner, teammate, outsider):
    pool = RunThreads(1)
    pool.submit(desk.queue(owner, "slow").pk)
    for user, via in [(outsider, "bulk"), (owner, "api"), (teammate, "chat")]:
        for _ in range(2):
            pool.submit(desk.queue(user, via, via).pk)
    desk.finish()
    assert desk.begun == ["slow", "api", "chat", "api", "chat", "bulk", "bulk"]


def test_the_sweep_finds_a_newcomer_behind_any_backlog(desk, owner, outsider):
    backlog = [desk.queue(owner, "slow") for _ in range(6)]
    newcomer = desk.queue(outsider, "quick")
    for number, run in enumerate(desk.runs):
        Run.objects.filter(pk=run.pk).update(run_after=timezone.now() - timedelta(seconds=60 - number))
    Run.objects.filter(pk=backlog[0].pk).update(crashes=2)
    Run.objects.filter(pk=backlog[1].pk).update(crashes=1)
    assert [key for key, _ in due_runs(3)] == [str(run.pk) for run in (backlog[1], newcomer, backlog[2])]


def test_a_run_without_a_message_does_not_wait_for_its_askers_backlog(desk, owner):
    pool, lost = RunThreads(1), desk.queue(owner, "lost")
    Run.objects.filter(pk=lost.pk).update(run_after=timezone.now() - timedelta(minutes=1))
    for message in ("slow", "later"):
        pool.submit(desk.queue(owner, message).pk)
    pool.offer(due_runs(2))
    desk.finish()
    assert desk.begun == ["slow", "lost", "later"]


def test_a_runs_reads_count_against_the_person_who_asked(add_agent, configure, desk, owner, outsider):
    configure(READ_THREADS=3)

    @add_agent()
    def reader(self, input, context):
        context.step("look", lambda: desk.work(input.message), effect="read")
        return Output("Done.")

    desk.runs += [agents.start("reader", "slow", user=owner) for _ in range(4)]
    wait_until(lambda: len(desk.begun) >= 2)
    assert wait_for(agents.start("reader", "quick", user=outsider), 10).status == "succeeded"
    desk.finish()


@pytest.mark.slow
def test_time_in_a_tools_queue_is_not_active_time(add_agent, configure, owner):
    configure(READ_THREADS=1, MAX_ACTIVE_SECONDS=1.5)

    @add_agent()
    def reader(self, input, context):
        return Output(context.step("look", lambda: "Seen.", effect="read"))

    execution.start(tool(effect="read", name="doze")(lambda: time.sleep(2.2)), {}, ToolContext(None))
    assert agents.run("reader", "Go", user=owner).answer == "Seen."
