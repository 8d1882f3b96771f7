"""Calls of one asker leave room for another's, and no call is charged for its time in a queue."""

import threading
import time

import pytest
from django.contrib.auth.models import Group
from django.db import connection, connections, transaction

from tests.support.services import wait_until
from tests.tools.execution.test_writes import add, names
from tools.plumbing.connections import release_connections
from tools.plumbing.shares import Asker, working_for

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres]

HEAVY = Asker("heavy")


def hang_after_a_query(calls):
    return lambda: (Group.objects.count(), calls.hang())


def wait_for_hanging(calls, count):
    assert all(calls.hanging.acquire(timeout=10) for _ in range(count))


def test_someones_hanging_reads_leave_a_thread_for_others(calls, settings):
    settings.STEWARD = {"READ_THREADS": 4}
    with working_for(HEAVY):
        for _ in range(12):
            calls.start("read", lambda: calls.hang())
    wait_for_hanging(calls, 3)
    assert calls.start("read", lambda: 42).wait(10).ok


def test_writes_that_wait_for_longer_than_their_timeout_all_succeed(calls):
    count = 4 if connection.vendor == "sqlite" else 35

    def start(name):
        return calls.start("write", lambda: (add(name), time.sleep(0.3)), timeout=0.9)

    started = [start(str(number)) for number in range(count)]
    assert [call.wait().code for call in started] == [""] * count
    assert len(names()) == count


def test_a_write_is_not_charged_for_another_process_holding_sqlites_lock(calls):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite has one lock")
    held, over = threading.Event(), threading.Event()

    def hold_the_lock():
        with transaction.atomic():
            held.set()
            over.wait(20)
        connections.close_all()

    threading.Thread(target=hold_the_lock).start()
    assert held.wait(10)
    call = calls.start("write", lambda: add(), timeout=0.3)
    waited = call.wait(0.5)
    over.set()
    assert (waited, call.wait().ok) == (None, True)


def test_a_write_abandoned_in_the_queue_never_runs_and_costs_no_place(calls, settings):
    settings.STEWARD = {"TOOL_CONNECTIONS": 1}
    first = calls.start("write", lambda: calls.hang())
    wait_for_hanging(calls, 1)
    queued = calls.start("write", lambda: add("never"))
    assert (queued.wait(0.1), queued.is_queued, first.is_queued) == (None, True, False)
    assert "before it began" in queued.abandon().payload["message"]
    first.abandon()
    assert calls.start("write", lambda: add()).wait(10).ok
    calls.finish()
    assert names() == ["work"]


def test_a_commit_hook_that_hangs_holds_up_no_other_write(calls, settings):
    settings.STEWARD = {"TOOL_CONNECTIONS": 1}
    calls.start("write", lambda: transaction.on_commit(calls.hang))
    wait_for_hanging(calls, 1)
    assert calls.start("write", lambda: add()).wait(10).ok


@pytest.mark.parametrize("effect", ["read", "write", "external"])
def test_someones_slow_calls_leave_connections_for_others_and_for_the_site(calls, effect, postgres_only):
    with working_for(HEAVY):
        started = [calls.start(effect, hang_after_a_query(calls)) for _ in range(20)]
    wait_for_hanging(calls, 6)
    wait_until(lambda: sum(call.is_queued for call in started) == 14, 10)
    assert calls.start("write", lambda: add()).wait(10).ok
    assert names() == ["work"]


@pytest.mark.parametrize("effect", ["read", "write"])
def test_a_call_that_hangs_past_its_timeout_loses_its_connection(calls, effect, postgres_only):
    started = [calls.start(effect, hang_after_a_query(calls), timeout=0.4) for _ in range(15)]
    assert [call.wait().code for call in started] == ["timeout"] * 15
    assert calls.run("write", lambda: add()).ok
    calls.finish()
    assert names() == ["work"]


def test_a_call_that_closes_its_connection_before_a_wait_frees_its_place(calls, settings, postgres_only):
    settings.STEWARD = {"TOOL_CONNECTIONS": 1}
    calls.start("external", lambda: (Group.objects.count(), release_connections(), calls.hang()))
    wait_for_hanging(calls, 1)
    assert calls.start("write", lambda: add()).wait(10).ok
