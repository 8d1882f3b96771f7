"""A host's receivers, and Steward's own hooks, may be slow or broken without harming a run."""

import threading
from datetime import timedelta

import pytest
from django.db import OperationalError, connection, transaction
from django.utils import timezone

import agents
from agents import Output, hooks, signals
from agents.engine.worker import chores, dispatch, sweep
from agents.models import Approval, Run, RunTotal
from agents.services.access import Actor
from agents.services.runs.control import cancel_run
from agents.services.runs.starting import RunRequest, create_run
from agents.testing import ScriptedModel, call, decide
from tests.support.agent_kit import make_agent, notes, write_note
from tests.support.services import wait_until

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres]


@pytest.fixture
def connect():
    connected = []

    def add(signal, receiver):
        signal.connect(receiver)
        connected.append((signal, receiver))

    yield add
    for signal, receiver in connected:
        signal.disconnect(receiver)


def abandon(run, crashes):
    lost = {"status": "running", "lease_expires_at": timezone.now() - timedelta(seconds=1)}
    Run.objects.filter(pk=run.pk).update(crashes=crashes, **lost)


def status_of(run):
    return Run.objects.get(pk=run.pk).status


@pytest.fixture
def healthy(add_agent, owner, configure, monkeypatch):
    """A run in the middle of an external call, in a process that is a worker. `end` lets it finish."""
    configure(LEASE_SECONDS=2)
    monkeypatch.setattr(chores, "_chores", [])
    acting, done = threading.Event(), threading.Event()

    @add_agent()
    def payer(self, input, context):
        return Output(
            context.step("pay", lambda: acting.set() or (done.wait(60) and "paid"), effect="external")
        )

    def end():
        done.set()
        wait_until(lambda: status_of(run) != "running")
        return Run.objects.get(pk=run.pk)

    dispatch.serve_embedded()
    run = agents.start("payer", "Pay", user=owner)
    assert acting.wait(30)
    run.end = end
    yield run
    end()


def await_renewals(run):
    seen = set()
    wait_until(lambda: seen.add(Run.objects.get(pk=run.pk).lease_expires_at) or len(seen) > 2, 20, "renewals")


@pytest.mark.parametrize("cause", ["approval expires", "time limit", "third crash"])
def test_leases_are_renewed_while_a_receiver_hangs(cause, healthy, connect, add_agent, owner):
    entered, released, left = threading.Event(), threading.Event(), threading.Event()

    @add_agent()
    def other(self, input, context):
        if cause == "time limit":
            entered.wait(60)
        return Output(context.step("ask", str, effect="read", approval="user"))

    def hang(**arguments):
        if not entered.is_set():
            entered.set()
            released.wait(60)
            left.set()

    connect(signals.approval_decided if cause == "approval expires" else signals.run_finished, hang)
    with transaction.atomic():
        run = agents.start("other", "Hi", user=owner)
        if cause == "time limit":
            Run.objects.filter(pk=run.pk).update(active_seconds=599.5)
        elif cause == "third crash":
            abandon(run, 2)
    if cause == "approval expires":
        wait_until(lambda: Approval.objects.update(expires_at=timezone.now()))
    try:
        assert entered.wait(30)
        await_renewals(healthy)
        assert not left.is_set()
    finally:
        released.set()
        wait_until(lambda: status_of(run) == "failed")
    ended = healthy.end()
    assert (ended.status, ended.answer) == ("succeeded", "paid")


def test_a_row_that_stays_locked_does_not_hold_up_other_leases(healthy, owner):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite has one lock for all rows")
    second = agents.start("payer", "Pay too", user=owner)
    wait_until(lambda: second.steps.exists())
    locked, released = threading.Event(), threading.Event()

    def lock():
        with transaction.atomic():
            Run.objects.select_for_update().get(pk=second.pk)
            locked.set()
            released.wait(60)
        connection.close()

    (locker := threading.Thread(target=lock)).start()
    try:
        assert locked.wait(30)
        await_renewals(healthy)
    finally:
        released.set()
        locker.join()
        healthy.end()
        wait_until(lambda: status_of(second) != "running")


def raising(**arguments):
    write_note("half done")
    raise ValueError("Broken.")


def bad_sql(**arguments):
    write_note("half done")
    connection.cursor().execute("SELECT * FROM no_such_table")


def other_database_down(**arguments):
    write_note("half done")
    raise OperationalError("The host's other database is down.")


@pytest.mark.parametrize("broken", [raising, bad_sql, other_database_down])
def test_a_hook_that_raises_is_undone_and_harms_no_run(broken, monkeypatch, owner, sent, caplog):
    for event in (
        signals.approval_requested,
        signals.approval_decided,
        signals.tool_called,
        signals.run_finished,
    ):
        monkeypatch.setitem(hooks._hooks, ("during", event), hooks._hooks["during", event])
        hooks.during(event)(broken)
    hooks.during(signals.run_finished, order=1)(lambda run: write_note(run.status))
    make_agent("mail")
    with ScriptedModel(call("mail", to="a"), "Sent.", call("mail", to="b")):
        finished = decide(agents.run("helper", "Mail a", user=owner), owner)
        cancelled = cancel_run(Actor(owner), agents.run("helper", "Mail b", user=owner))
    swept = create_run(Actor(owner), RunRequest(agent="helper", message="Hi"))
    abandon(swept, 2)
    sweep.recover_abandoned()
    assert [status_of(run) for run in (finished, cancelled, swept)] == ["succeeded", "cancelled", "failed"]
    assert (sent, notes()) == (["a"], ["cancelled", "failed", "succeeded"])
    assert sum(RunTotal.objects.values_list("runs", flat=True)) == 3
    assert f"{broken.__name__} failed" in caplog.text


def test_hooks_run_in_order_and_one_that_fails_stops_no_other(monkeypatch, connect, owner):
    heard, event, deadlocks = [], signals.run_finished, [OperationalError("deadlock detected")]
    for moment in ("during", "after"):
        monkeypatch.setitem(hooks._hooks, (moment, event), [])

    @hooks.during(event, order=2)
    def second(run):
        if deadlocks:
            raise deadlocks.pop()
        heard.append(("second", connection.in_atomic_block))

    hooks.during(event, order=1)(lambda run: heard.append(("first", connection.in_atomic_block)))
    hooks.during(event, when=lambda run: False)(lambda run: heard.append("unwanted"))
    hooks.during(event, when=lambda run: 1 / 0)(lambda run: heard.append("unwanted"))
    hooks.after(event, order=2)(lambda run: heard.append(("last", connection.in_atomic_block)))
    hooks.after(event, order=1)(lambda run: 1 / 0)
    connect(event, lambda **arguments: heard.append(("host", connection.in_atomic_block)))
    make_agent()
    with ScriptedModel("Hello."):
        assert agents.run("helper", "Hi", user=owner).status == "succeeded"
    assert heard == [("first", True), ("second", True), ("host", False), ("last", False)]
