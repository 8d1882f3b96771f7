"""Someone's many runs at the database, beside someone else's few."""

import threading
import time

import pytest
from django.db import connection

from agents import Output
from agents.engine import RunThreads
from agents.engine.worker import giving_way
from agents.models import Run
from agents.services.access import Actor
from agents.services.runs.control import wait_for
from agents.services.runs.starting import RunRequest, create_run
from tests.support.services import wait_until
from tools.plumbing.connections import release_connections

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres]


class Burst:
    """Eight runs of one person. Once all have begun, each takes a connection and keeps it until `end`."""

    def __init__(self):
        self.pool, self.runs = RunThreads(20), []
        self.begun, self.connected = [], []
        self.go, self.end = threading.Event(), threading.Event()

    def start(self, user, message):
        run = create_run(Actor(user), RunRequest(agent="clerk", message=message, stateless=True))
        self.pool.submit(run.pk)
        return run

    def work(self):
        release_connections()
        self.begun.append(True)
        self.go.wait(30)
        self.connected.append(Run.objects.exists())
        self.end.wait(30)

    def settles_at(self, count):
        self.go.set()
        wait_until(lambda: len(self.connected) >= count)
        time.sleep(0.2)
        return len(self.connected) == count


@pytest.fixture
def burst(add_agent, owner, monkeypatch):
    if connection.vendor == "sqlite":
        pytest.skip("SQLite's connections are never given back.")
    burst = Burst()

    @add_agent()
    def clerk(self, input, context):
        if input.message == "many":
            burst.work()
        return Output("Done.")

    monkeypatch.setattr(giving_way, "COURTESY_SECONDS", 0)
    runs = [burst.start(owner, "many") for _ in range(8)]
    wait_until(lambda: len(burst.begun) == 8)
    yield burst
    monkeypatch.undo()
    burst.go.set()
    burst.end.set()
    assert {wait_for(run, 30).status for run in runs} == {"succeeded"}


def test_many_runs_share_a_few_connections_and_others_pass_them(burst, outsider, monkeypatch):
    monkeypatch.setattr(giving_way, "WORK_SECONDS", 20)
    assert burst.settles_at(4)
    assert wait_for(burst.start(outsider, "one"), 10).status == "succeeded"


def test_they_go_one_at_a_time_after_someone_elses_step(burst, outsider, monkeypatch):
    monkeypatch.setattr(giving_way, "WORK_SECONDS", 20)
    monkeypatch.setattr(giving_way, "COURTESY_SECONDS", 20)
    assert wait_for(burst.start(outsider, "one"), 10).status == "succeeded"
    assert burst.settles_at(1)


def test_a_run_that_keeps_its_connection_does_not_keep_the_others_out(burst):
    assert burst.settles_at(8)
