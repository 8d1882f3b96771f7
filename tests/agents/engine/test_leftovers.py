"""However a run ends, its steps are closed and its reservations released."""

import time
from contextlib import suppress
from decimal import Decimal

import pytest
from django.db import DataError, InternalError, connection
from django.utils import timezone

import agents
from agents import Input, Output
from agents.engine import drive, recover_abandoned
from agents.engine.worker import leftovers
from agents.models import Approval, Budget, BudgetUse, Preset, Run, Step
from agents.retention.erasing import remove_payloads
from agents.services.runs.outcomes import unknown_outcomes
from tests.support.agent_kit import log, make_agent
from tests.support.model_server import call, say
from tools.plumbing import sql

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres]


@pytest.fixture(autouse=True)
def _budget(server):
    Preset.objects.update(input_price=1000, output_price=2000)
    Budget.objects.create(scope="site", period="day", cost=1000)


def reserved():
    return BudgetUse.objects.values_list("reserved_cost", "reserved_tokens").get()


def on_closing(monkeypatch, kind, fault):
    """Call `fault` in the first transaction that stores the outcome of a step of this kind."""
    save, faults = sql.save, [fault]

    def faulty(row, names):
        if isinstance(row, Step) and row.kind == kind and row.finished and faults:
            faults.pop()()
        save(row, names)

    monkeypatch.setattr(sql, "save", faulty)


def refuse():
    raise DataError("The database refuses this.")


def die():
    raise SystemExit


def died_while_closing(monkeypatch, kind, agent, user):
    on_closing(monkeypatch, kind, die)
    with pytest.raises(SystemExit):
        agents.run(agent, "Go", user=user)
    return Run.objects.get(root=None)


def end_without_closing(run):
    Run.objects.filter(pk=run.pk).update(
        status="failed", error_code="agent_error", finished_at=timezone.now()
    )


@pytest.fixture
def mailer(add_tool, server):
    mails = []
    add_tool(effect="external", approval="none", name="mail")(lambda: mails.append(1))
    make_agent("mail")
    server.script(call("mail"), "Sent.")
    return mails


@pytest.mark.parametrize("swallowed", [False, True])
def test_a_reply_that_cannot_be_stored_is_closed_and_released(
    swallowed, monkeypatch, add_agent, server, owner
):
    @add_agent()
    def asker(self, input, context):
        with suppress(*[Exception] * swallowed):
            self.ask("Hi")
        return Output("Fine.")

    server.script("Hello.")
    on_closing(monkeypatch, "llm", refuse)
    run = agents.run("asker", "Go", user=owner)
    assert (run.error_code, log(run), reserved()) == ("agent_error", [("llm", "cancelled")], (0, 0))
    assert "fault in its code" in run.error_message


def test_an_action_whose_outcome_cannot_be_stored_is_listed_as_unknown(monkeypatch, mailer, owner):
    on_closing(monkeypatch, "tool", refuse)
    run = agents.run("helper", "Go", user=owner)
    assert (run.status, mailer, [step.key for step in unknown_outcomes()]) == ("failed", [1], ["mail"])


@pytest.mark.parametrize("kind", ["llm", "tool"])
def test_a_transaction_that_postgresql_ends_for_idling_is_made_again(
    kind, monkeypatch, mailer, owner, configure
):
    if connection.vendor != "postgresql":
        pytest.skip("needs STEWARD_TEST_DATABASE=postgres")
    configure(LEASE_SECONDS=2)
    on_closing(monkeypatch, kind, lambda: time.sleep(1.2))
    run = agents.run("helper", "Go", user=owner)
    assert (run.answer, mailer, reserved()) == ("Sent.", [1], (0, 0))
    assert {status for _, status in log(run)} == {"succeeded"}


def test_another_internal_error_is_a_fault_of_the_code(add_agent, owner):
    @add_agent()
    def reporter(self, input, context):
        raise InternalError("The transaction is aborted.")

    assert agents.run("reporter", "Go", user=owner).error_code == "agent_error"


def test_the_sweep_lists_an_action_that_an_ended_run_left_open(monkeypatch, mailer, owner):
    end_without_closing(run := died_while_closing(monkeypatch, "tool", "helper", owner))
    leftovers.clear()
    run.refresh_from_db()
    assert (run.status, run.error_code, unknown_outcomes().get().key) == ("failed", "agent_error", "mail")


def test_the_sweep_closes_a_child_and_books_its_call_once(monkeypatch, add_agent, server, owner):
    @add_agent()
    def boss(self, input, context):
        return context.call_agent("helper", Input("Go"))

    make_agent()
    server.script("Hello.")
    end_without_closing(run := died_while_closing(monkeypatch, "llm", "boss", owner))
    leftovers.clear()
    leftovers.clear()
    run.refresh_from_db()
    child = run.children.get()
    assert (log(run), log(child), child.status) == (
        [("agent", "cancelled")],
        [("llm", "cancelled")],
        "cancelled",
    )
    assert (reserved(), run.status) == ((0, 0), "failed")
    assert BudgetUse.objects.get().cost == run.cost == child.cost > 0


def test_the_sweep_cancels_the_approval_of_an_ended_run(sent, server, owner):
    make_agent("mail")
    server.script(call("mail", to="ann"))
    end_without_closing(run := agents.run("helper", "Go", user=owner))
    leftovers.clear()
    assert (Approval.objects.get().status, log(run)[-1]) == ("cancelled", ("tool", "cancelled"))


@pytest.mark.parametrize("erase", [remove_payloads, lambda runs: runs.delete()], ids=["purged", "deleted"])
def test_the_sweep_releases_what_no_step_accounts_for(erase, monkeypatch, mailer, owner):
    end_without_closing(died_while_closing(monkeypatch, "llm", "helper", owner))
    erase(Run.objects.all())
    assert reserved() > (0, 0)
    leftovers.clear()
    assert (reserved(), Step.objects.filter(status="running").count()) == ((0, 0), 0)


def test_the_sweep_leaves_a_call_under_way_its_reservation(monkeypatch, server, owner):
    make_agent()
    server.script("Lost.", say("Found."))
    run = died_while_closing(monkeypatch, "llm", "helper", owner)
    cost, tokens = reserved()
    BudgetUse.objects.update(reserved_cost=cost + Decimal("0.1"), reserved_tokens=tokens + 7)
    leftovers.clear()
    assert (reserved(), log(run)) == ((cost, tokens), [("llm", "running")])
    recover_abandoned()
    drive(run.pk)
    assert (Run.objects.get().answer, reserved()) == ("Found.", (0, 0))
