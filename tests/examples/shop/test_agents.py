import json

import pytest
from django.contrib.admin.models import LogEntry

import agents
from agents.engine.worker.runner import drive
from agents.errors import Conflict, Forbidden
from agents.models import Approval
from agents.services.access import Actor
from agents.services.runs import approvals
from agents.testing import ScriptedModel, call
from examples.shop.models import Order, Refund, Ticket, Variant

pytestmark = pytest.mark.postgres


def last_result(request):
    return json.loads(request.messages[-1]["content"])


def approve(user, run):
    approvals.decide(Actor(user), Approval.objects.get(run=run).pk, approve=True)
    drive(run.pk)  # as the worker would, which a test's transaction never reaches
    run.refresh_from_db()


def test_a_question_about_stock_is_answered_from_the_database(shop):
    Variant.objects.filter(product__colour="black", size="L").update(in_stock=41)
    look_up = call("check_stock", product="black T-shirt", size="L")
    with ScriptedModel(look_up, lambda request: f"{last_result(request)['result'][0]['in_stock']} left."):
        run = agents.run(
            "shop_assistant", "Is the black T-shirt in size L still in stock?", user=shop.customer1
        )
    assert (run.status, run.answer) == ("succeeded", "41 left.")


def test_a_refund_waits_for_the_manager_and_happens_once(shop):
    with ScriptedModel(call("refund_order", order_number="A-1001")) as model:
        run = agents.run("shop_assistant", "Please refund A-1001.", user=shop.customer1)
        approval = Approval.objects.get()
        assert (run.status, Refund.objects.count()) == ("waiting", 0)
        assert {"field": "status", "before": "delivered", "after": "refunded"} in approval.changes
        with pytest.raises(Forbidden):
            approve(shop.customer1, run)

        # The model asks a second time; that is refused without troubling the manager.
        model.script(call("refund_order", order_number="A-1001"), "Refunded.")
        approve(shop.manager, run)
        with pytest.raises(Conflict):
            approve(shop.manager, run)
        drive(run.pk)
    assert run.status == "succeeded"
    assert "already been refunded" in last_result(model.requests[-1])["message"]
    assert (Refund.objects.get().amount, Approval.objects.count()) == (54, 1)
    assert Order.objects.get(number="A-1001").status == "refunded"


def test_the_manager_is_never_asked_to_refund_someone_elses_order(shop):
    with ScriptedModel(call("refund_order", order_number="A-1003"), lambda r: last_result(r)["message"]):
        run = agents.run("shop_assistant", "Please refund A-1003.", user=shop.customer1)
    assert run.answer == "The customer has no order with this number."
    assert not Approval.objects.exists()


def test_mail_is_sent_only_once_the_user_confirms(shop, mailoutbox):
    with ScriptedModel(call("send_email", subject="Sizes", body="L fits."), "Sent."):
        run = agents.run("shop_assistant", "Mail me that.", user=shop.customer1)
        assert (run.status, len(mailoutbox)) == ("waiting", 0)
        approve(shop.customer1, run)
    assert (run.status, len(mailoutbox)) == ("succeeded", 1)


def test_a_change_through_a_model_source_shows_on_the_card_and_in_the_history(shop):
    ticket = Ticket.objects.create(customer=shop.customer1, subject="Hole", message="Big")
    with ScriptedModel(call("update_tickets", id=ticket.pk, resolved=True), "Done."):
        run = agents.run("shop_analyst", "Close the ticket.", user=shop.manager)
        assert Approval.objects.get().changes == [{"field": "resolved", "before": False, "after": True}]
        approve(shop.manager, run)
    assert Ticket.objects.get().resolved
    assert str(run.pk) in LogEntry.objects.get(user=shop.manager).change_message
