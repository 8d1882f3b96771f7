import pytest

import agents
from agents.testing import decide
from examples.shop.models import Refund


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
