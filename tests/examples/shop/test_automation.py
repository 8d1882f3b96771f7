import pytest
from django.contrib.admin.models import LogEntry
from django.utils import timezone

import agents
from agents.features.triggers import schedules
from agents.features.triggers.models import Trigger
from agents.testing import ScriptedModel, call, decide
from examples.shop.models import Refund, Ticket
from tests.agents.features.triggers.kit import work


@pytest.mark.parametrize(
    ("number", "answer"), [("A-1003", "I found no order"), ("A-1002", "this one is shipped")]
)
def test_only_ones_own_delivered_order_can_be_returned(shop, number, answer):
    assert answer in agents.run("return_order", number, user=shop.customer1).answer


@pytest.mark.parametrize(
    ("customer_agrees", "manager_agrees", "answer"),
    [
        (True, True, "We have refunded 54.00 euros for order A-1001."),
        (True, False, "The order has not been refunded."),
        (False, None, "The order has not been refunded."),
    ],
)
def test_a_return_takes_the_yes_of_the_customer_and_of_a_manager(
    shop, customer_agrees, manager_agrees, answer
):
    run = decide(
        agents.run("return_order", "A-1001", user=shop.customer1), shop.customer1, approve=customer_agrees
    )
    if customer_agrees:
        run = decide(run, shop.manager, approve=manager_agrees)

    assert (run.answer, Refund.objects.exists()) == (answer, bool(manager_agrees))


def test_a_new_ticket_is_triaged(shop):
    ticket = Ticket.objects.create(customer=shop.customer1, subject="Charged twice", message="Help")

    with ScriptedModel('{"team": "billing", "urgent": true}') as model:
        work()

    ticket.refresh_from_db()
    assert (ticket.team, ticket.urgent, LogEntry.objects.get().user) == ("billing", True, shop.manager)
    assert "Charged twice" in model.requests[0].messages[-1]["content"]


def test_the_weeks_sales_are_mailed(shop, mailoutbox):
    Trigger.objects.filter(name="weekly_summary").update(next_at=timezone.now())
    schedules.fire_due()

    with ScriptedModel(
        call("sales_report", first_day="2000-01-01", last_day="2099-01-01"), "Five orders."
    ) as model:
        work()

    assert [(mail.to, mail.body) for mail in mailoutbox] == [(["manager@example.com"], "Five orders.")]
    assert f"{timezone.localdate():%Y-%m-%d}" in model.requests[0].messages[-1]["content"]
