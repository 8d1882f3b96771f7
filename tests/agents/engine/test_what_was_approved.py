"""What runs is what a person saw, whatever changes during the wait."""

import threading
from decimal import Decimal

import pytest
from django.core.management import BaseCommand, CommandError
from django.db import connection, connections, transaction
from django.utils import timezone, translation

import agents
from agents.errors import Conflict, Forbidden, NotFound
from agents.management.subcommands.ask import Terminal
from agents.models import Approval, Step
from agents.services.access import Actor
from agents.services.runs import approvals, cards, outcomes
from agents.services.runs.describing import describe_approval
from agents.testing import ScriptedModel, call, decide, finish
from examples.shop.ai_tools import refund_order
from examples.shop.models import Order, Refund
from tests.host.models import Account
from tests.support.agent_kit import grant, make_agent, results
from tests.support.services import wait_until
from tests.tools.sources.django_models.ledger import ACCOUNTS
from tools import ToolContext, ToolError
from tools.models import ModelSource
from tools.testing import call_tool

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


@pytest.fixture
def order(owner):
    return Order.objects.create(number="1001", customer=owner, total="60.00")


@pytest.fixture
def manager(teammate):
    return grant(teammate, "steward.decide_approval", "shop.refund_order")


def own_order(args, context):
    if not (found := Order.objects.filter(customer=context.user, number=args["number"]).first()):
        raise ToolError("There is no such order.")
    return found


def card(args, context):
    return [{"field": "refunded", "before": 0, "after": own_order(args, context).total}]


@pytest.fixture(params=["write", "external"])
def refund(request, add_tool, order):
    """It notes the order's total as it finds it, and the amount that was approved."""

    @add_tool(effect=request.param, approval="staff", check=own_order, preview=card)
    def refund(context: ToolContext, number: str):
        refund.made.append((Order.objects.get().total, context.approved[0]["after"]))

    refund.made = []
    make_agent("refund")
    return refund


@pytest.fixture
def model():
    with ScriptedModel(call("refund", number="1001"), "Done.") as scripted:
        yield scripted
        scripted.turns.clear()


@pytest.fixture
def run(refund, model, owner):
    return agents.run("helper", "Refund it", user=owner)


def change_after_the_click(run, user, rows, **values):
    approvals.decide(Actor(user), run.approvals[0], approve=True)
    rows.objects.update(**values)
    return finish(run)


def amounts(changes):
    return [change["after"] for change in changes]


def test_an_unchanged_call_runs_and_knows_what_was_approved(run, refund, manager):
    assert approvals.fresh_approvals(Actor(manager)).get() == run.approvals[0]
    assert decide(run, manager).answer == "Done."
    assert refund.made == [(60, 60)]
    assert Approval.objects.get().outcome == "succeeded"


def test_a_change_after_the_click_asks_again_with_the_difference(run, refund, manager):
    run = change_after_the_click(run, manager, Order, total=600)
    assert (run.status, refund.made) == ("waiting", [])
    first, second = Approval.objects.order_by("created_at")
    assert (first.status, first.outcome, first.decided_by) == ("approved", "changed", manager)
    assert (amounts(second.earlier_changes), amounts(second.changes)) == ([60], [600])
    assert decide(run, manager).answer == "Done."
    assert refund.made == [(600, 600)]


def test_changing_it_back_does_not_revive_the_first_approval(run, refund, manager):
    for total in (600, 60):
        run = change_after_the_click(run, manager, Order, total=total)
    assert (run.status, refund.made) == ("waiting", [])


def test_a_click_on_a_card_that_no_longer_holds_says_so_at_once(run, refund, manager):
    Order.objects.update(total=600)
    with pytest.raises(Conflict, match="changed since you saw it"):
        decide(run, manager)
    assert amounts(run.approvals[0].changes) == [600]


def test_a_card_is_made_anew_when_it_is_shown_and_the_old_one_cannot_be_approved(run, refund, manager):
    [old] = run.approvals
    Order.objects.update(total=600)
    for _ in range(2):
        new = approvals.fresh_approvals(Actor(manager)).get(status="pending")
    assert (amounts(new.changes), new.expires_at, Approval.objects.count()) == ([600], old.expires_at, 2)
    with pytest.raises(Conflict, match="changed since you saw it"):
        approvals.decide(Actor(manager), old.pk, approve=True)
    decide(run, manager)
    assert refund.made == [(600, 600)]


@pytest.mark.parametrize("shown", [False, True])
def test_a_call_that_its_check_now_refuses_does_not_run(shown, run, refund, model, manager, outsider):
    if shown:
        Order.objects.update(customer=outsider)
        assert not approvals.fresh_approvals(Actor(manager)).filter(status="pending")
    run = finish(run) if shown else change_after_the_click(run, manager, Order, customer=outsider)
    assert (run.status, refund.made) == ("succeeded", [])
    assert results(model.requests[-1]) == [{"status": "error", "message": "There is no such order."}]


def test_a_refund_of_someone_elses_order_reaches_no_manager(refund, model, outsider):
    assert agents.run("helper", "Refund it", user=outsider).status == "succeeded"
    assert (Approval.objects.count(), refund.made) == (0, [])
    assert results(model.requests[-1])[0]["message"] == "There is no such order."
    assert call_tool(refund, {"number": "1001"}, user=outsider)["message"] == "There is no such order."


def test_a_check_gets_defaults_may_only_read_and_refuses_with_false(add_tool, owner, order):
    seen = []

    def check(args, context):
        seen.append((args, context.user))
        if args["amount"] == 1:
            Order.objects.update(total=0)
        return args["amount"] < 100

    @add_tool(effect="write", check=check)
    def pay(amount: Decimal, currency: str = "EUR"):
        return "paid"

    statuses = [call_tool(pay, {"amount": each}, user=owner)["status"] for each in ("50.10", "500", "1")]
    assert statuses == ["success", "error", "error"]
    assert seen[0] == ({"amount": Decimal("50.10"), "currency": "EUR"}, owner)
    assert Order.objects.get().total == 60


def test_the_language_and_time_zone_of_whoever_looks_change_no_card(add_tool, owner, order, manager):
    def preview(args, context):
        return [
            {
                "field": translation.gettext("Yes"),
                "before": None,
                "after": timezone.localtime(order.placed_at),
            }
        ]

    @add_tool(effect="write", approval="staff", preview=preview)
    def touch():
        return "touched"

    make_agent("touch")
    with ScriptedModel(call("touch"), "Done."):
        run = agents.run("helper", "Go", user=owner)
        with translation.override("de"), timezone.override("Asia/Jakarta"):
            assert approvals.fresh_approvals(Actor(manager)).count() == 1
        assert decide(run, manager).answer == "Done."


@pytest.mark.parametrize(("verb", "more"), [("update", {"balance": 0}), ("delete", {})])
def test_a_model_source_asks_again_too(verb, more, owner):
    account = Account.objects.create(name="Mine", holder=owner, balance=60)
    ModelSource.objects.create(**ACCOUNTS)
    make_agent(f"{verb}_accounts")
    with ScriptedModel(call(f"{verb}_accounts", id=account.pk, **more), "Done."):
        run = agents.run("helper", "Empty it", user=owner)
        run = change_after_the_click(run, owner, Account, balance=600)
        assert (run.status, Account.objects.get().balance) == ("waiting", 600)
        assert {change["field"]: change["before"] for change in run.approvals[0].changes}["balance"] == 600
        assert decide(run, owner).answer == "Done."
    assert not Account.objects.filter(balance=600)


@pytest.mark.django_db(transaction=True)
@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one lock for all rows")
@pytest.mark.parametrize("name", ["refund_order", "update_orders"])
def test_an_edit_that_commits_while_the_write_begins_is_noticed(name, owner, order, manager):
    source = {"name": "orders", "model": "shop.Order", "scope": "owner", "owner_path": "customer"}
    ModelSource.objects.create(**source, operations=["update"], writable_fields=["total"])
    make_agent(name)
    edited = threading.Event()

    def edit():
        def is_waited_for():
            with connection.cursor() as cursor:
                cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
                return cursor.fetchone()[0]

        with transaction.atomic():
            Order.objects.update(total=600)
            edited.set()
            wait_until(is_waited_for, what="the write to wait for the row")
        connections.close_all()

    is_refund = name == refund_order.name
    with ScriptedModel(call(name, {"order_number": "1001"} if is_refund else {"id": order.pk, "total": 0})):
        run = agents.run("helper", "Go", user=owner)
        (editor := threading.Thread(target=edit)).start()
        edited.wait()
        run = decide(run, manager if is_refund else owner)
        editor.join()
    assert (run.status, Refund.objects.count(), Order.objects.get().total) == ("waiting", 0, 600)


def test_a_permission_that_was_tightened_during_the_wait_counts(run, refund, manager, staff):
    clerk = grant(staff, "steward.decide_approval")
    [old] = run.approvals
    refund.approver_permission = "shop.refund_order"
    with pytest.raises(Forbidden):
        approvals.decide(Actor(clerk), old.pk, approve=True)
    assert not approvals.fresh_approvals(Actor(clerk)).filter(status="pending")
    assert describe_approval(Actor(manager), run.approvals[0])["can_decide"]
    decide(run, manager)
    assert refund.made == [(60, 60)]


@pytest.mark.parametrize("by_manager", [False, True])
def test_so_does_one_that_was_tightened_between_the_click_and_the_call(
    by_manager, run, refund, manager, staff
):
    approver = manager if by_manager else grant(staff, "steward.decide_approval")
    approvals.decide(Actor(approver), run.approvals[0], approve=True)
    refund.approver_permission = "shop.refund_order"
    assert (finish(run).status, len(refund.made)) == (("succeeded", 1) if by_manager else ("waiting", 0))


def test_whoever_holds_the_new_permission_gets_the_card(refund, model, owner, manager):
    refund.approver_permission = "auth.change_group"
    agents.run("helper", "Refund it", user=owner)
    refund.approver_permission = "shop.refund_order"
    assert approvals.fresh_approvals(Actor(manager)).get().status == "pending"


def test_the_terminal_shows_the_preview(refund, model, owner, capsys):
    run = agents.run("helper", "Refund it", user=owner)
    Order.objects.update(total=600)
    cards.refresh(Approval.objects.all())
    terminal = Terminal(BaseCommand(), Actor(owner), run)
    with pytest.raises(CommandError, match="waiting for approval"):
        terminal.watch()
    assert "refunded: 0 → 600.00\nIt said before: refunded: 0 → 60.00" in capsys.readouterr().err


def test_settling_an_unknown_outcome_takes_the_tools_permission(run, refund, manager, staff):
    clerk, step = Actor(grant(staff, "steward.decide_approval")), run.steps.get(kind="tool")
    Step.objects.filter(pk=step.pk).update(status="unknown")
    assert outcomes.settleable(clerk, outcomes.unknown_outcomes()).count() == 1
    refund.approver_permission = "shop.refund_order"
    assert outcomes.settleable(clerk, outcomes.unknown_outcomes()).count() == 0
    with pytest.raises(NotFound):
        outcomes.settle_outcome(clerk, step.pk, happened=False)
    outcomes.settle_outcome(Actor(manager), step.pk, happened=True)
