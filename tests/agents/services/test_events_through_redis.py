"""A listener that expects its news through Redis, and what it does when they do not come that way."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest
from django.db import OperationalError, connection, connections

import agents
from agents.engine.live import channels
from agents.engine.live.pieces import Piece
from agents.models import Run
from agents.services.access import Actor
from agents.services.runs import events
from tests.agents.services.test_events import text_of, until
from tests.support.agent_kit import make_agent
from tests.support.model_server import call, hold, say

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.needs_redis]


@pytest.fixture(autouse=True)
def only_redis_tells(redis_server, settings, monkeypatch):
    settings.STEWARD = {**settings.STEWARD, "REDIS_URL": redis_server.create_database()}
    monkeypatch.setattr(events, "POLL_SECONDS", 10**6)
    go_round()  # a new subscription makes every listener look


def go_round():
    """Wait until the subscription stands, and all that was sent so far has been delivered."""
    channel, pieces = channels.channel(uuid.uuid4()), []
    _, mark = channel.read(None, 0)
    while Piece("probe") not in pieces:
        channel.publish(Piece("probe"))
        pieces, mark = channel.read(mark, 0.1)


def follow(user, run):
    return islice(events.follow(Actor(user), run), 30)


def test_a_child_run_can_be_followed_while_it_works(server, owner):
    make_agent(delegates=["expert"])
    make_agent(name="expert")
    server.script(call("ask_expert", message="Rate?"), held := hold(say("19%.")), "It is 19%.")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(agents.run, "helper", "Tax?", user=owner)
        pool.submit(connections.close_all)
        assert held.reached.wait(30)
        stream = follow(owner, Run.objects.get(agent="expert"))
        before = until(stream, "status")
        held.release()
        assert text_of(before + until(stream, "done")) == "19%."


def test_a_look_at_the_journal_that_fails_is_made_again(server, owner):
    make_agent()
    server.script("Hi.")
    run = agents.run("helper", "Hi", user=owner)
    go_round()
    failures = [OperationalError("The pool timed out.")]

    def flaky(execute, *arguments):
        if failures:
            raise failures.pop()
        return execute(*arguments)

    with connection.execute_wrapper(flaky):
        assert text_of(until(follow(owner, run), "done")) == "Hi."
    assert not failures
