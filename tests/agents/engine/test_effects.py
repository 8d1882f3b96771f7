"""Effects as the engine sequences them, on real threads and transactions."""

import threading
import time

import pytest
from django.db import transaction

import agents
from agents.errors import Conflict, Forbidden
from agents.models import Run, Tone
from agents.services.access import Actor
from agents.services.runs import control, outcomes
from agents.testing import ScriptedModel, call
from tests.support.agent_kit import grant, log, make_agent, notes, results, write_note

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres]


def test_reads_run_side_by_side(owner, add_tool):
    together = threading.Barrier(3, timeout=10)

    @add_tool(effect="read")
    def meet(n: int):
        together.wait()
        return n

    make_agent("meet")
    with ScriptedModel([call("meet", n=n) for n in range(3)], "Met.") as model:
        agents.run("helper", "Go", user=owner)
    assert [answer["result"] for answer in results(model.requests[1])] == [0, 1, 2]


def test_no_read_overtakes_a_write_and_no_write_a_read(owner, add_tool, sent):
    @add_tool(effect="read")
    def count(pause: float):
        time.sleep(pause)
        return Tone.objects.count()

    make_agent("count", "note")
    turn = [call("count", pause=0.1), call("note", text="a"), call("count", pause=0), call("note", text="b")]
    with ScriptedModel([*turn, call("count", pause=0.01)], "Done.") as model:
        agents.run("helper", "Go", user=owner)
    assert [answer["result"] for answer in results(model.requests[1])] == [0, "noted", 1, "noted", 2]


def test_writes_that_raise_or_time_out_and_reads_that_write_leave_nothing(owner, add_tool):
    released = threading.Event()

    @add_tool(effect="write")
    def breaks():
        write_note("half")
        raise RuntimeError

    @add_tool(effect="write", timeout=0.2)
    def hangs():
        write_note("late")
        released.wait(20)

    @add_tool(effect="read")
    def sneaks():
        write_note("sneaked")

    make_agent("breaks", "hangs", "sneaks")
    with ScriptedModel([call("breaks"), call("hangs"), call("sneaks")], "Nothing worked."):
        run = agents.run("helper", "Go", user=owner)
    released.set()
    codes = run.steps.filter(kind="tool").order_by("position").values_list("error_code", flat=True)
    assert list(codes) == ["exception", "timeout", "write_refused"]
    assert (run.status, notes()) == ("succeeded", [])


def test_an_external_call_that_times_out_is_unknown_until_staff_settle_it(owner, staff, add_tool):
    released, keys = threading.Event(), []

    @add_tool(effect="external", approval="none", timeout=0.1)
    def pay(context):
        keys.append(context.idempotency_key)
        released.wait(20)

    make_agent("pay")
    with ScriptedModel(call("pay"), "Unsure.") as model:
        run = agents.run("helper", "Pay", user=owner)
    released.set()
    assert "unknown" in results(model.requests[1])[0]["message"]
    assert keys == [f"{run.pk}-1"]
    step = outcomes.unknown_outcomes().get()
    with pytest.raises(Forbidden):
        outcomes.settle_outcome(Actor(staff), step.pk, happened=True)
    approver = Actor(grant(staff, "steward.decide_approval"))
    outcomes.settle_outcome(approver, step.pk, happened=True, note="Seen in the bank.")
    with pytest.raises(Conflict):
        outcomes.settle_outcome(approver, step.pk, happened=False)
    step.refresh_from_db()
    assert (step.settlement, step.settled_by, outcomes.unknown_outcomes().count()) == ("happened", staff, 0)


def test_a_write_whose_lease_is_lost_meanwhile_is_rolled_back(owner, add_tool):
    @add_tool(effect="write")
    def overtaken(context):
        write_note("stale")
        Run.objects.filter(pk=context.run_id).update(lease=None)

    make_agent("overtaken")
    with ScriptedModel(call("overtaken")):
        run = agents.run("helper", "Go", user=owner)
    assert (notes(), log(run)) == ([], [("llm", "succeeded"), ("tool", "running")])


def test_a_run_refuses_to_live_in_a_transaction_and_start_waits_for_the_commit(owner):
    make_agent()
    with ScriptedModel("Hello.") as model:
        with transaction.atomic():
            with pytest.raises(transaction.TransactionManagementError, match=r"agents\.start"):
                agents.run("helper", "Hi", user=owner)
            run = agents.start("helper", "Hi", user=owner)
            assert model.requests == []
        assert control.wait_for(run, 20).answer == "Hello."


def test_a_stuck_agent_is_stopped_at_the_time_limit(owner, add_agent, configure):
    configure(MAX_ACTIVE_SECONDS=0.3)
    released = threading.Event()

    @add_agent()
    def stuck(self, input, context):
        released.wait(30)
        return agents.Output("Too late.")

    run = control.wait_for(agents.start("stuck", "Go", user=owner), 20)
    released.set()
    assert (run.status, run.error_code) == ("failed", "time_limit")
