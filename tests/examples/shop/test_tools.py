from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connections
from django.utils import timezone

from examples.shop.models import Appointment, Order, Refund, Ticket
from tools.testing import call_tool

pytestmark = pytest.mark.postgres


def call(name, user, **args):
    payload = call_tool(name, args, user=user)
    return payload["result"] if payload["status"] == "success" else payload["message"]


def next_monday():
    today = timezone.localdate()
    return today + timedelta(days=7 - today.weekday())


def test_stock_and_products_come_from_the_database(shop):
    found = call("check_stock", shop.customer1, product="black T-shirt", size="L")
    assert found == [{"product": "T-shirt, black", "size": "L", "in_stock": 3}]
    assert "'S', 'M', 'L', 'XL'" in call("check_stock", shop.customer1, product="T-shirt", size="XXL")
    assert "search_products" in call("check_stock", shop.customer1, product="hat", size="L")
    warm = call("search_products", None, query="warm", filters={"price__lte": 60})
    assert [row["name"] for row in warm["rows"]] == ["Hoodie"]


def test_shipping_is_free_at_home_from_a_hundred_euros(shop):
    asked = [("domestic", 99.99), ("domestic", 100), ("europe", 100)]
    costs = [call("shipping_cost", None, destination=to, order_value=value)["cost"] for to, value in asked]
    assert costs == [Decimal("4.90"), 0, Decimal("9.90")]


def test_a_customer_tracks_and_refunds_only_their_own_orders(shop):
    assert call("track_order", shop.customer1, order_number="a-1002")["tracking_number"] == "PKG-1002-77"
    for name in ("track_order", "refund_order"):
        answers = {call(name, shop.customer1, order_number=number) for number in ("A-1003", "A-9999")}
        assert answers == {"The customer has no order with this number."}
        assert "signed-in" in call(name, None, order_number="A-1001")
    assert [row["number"] for row in call("search_my_orders", shop.customer1)["rows"]] == ["A-1001", "A-1002"]
    assert not Refund.objects.exists()


def test_a_ticket_can_name_only_the_customers_own_order(shop):
    mine, theirs = (Order.objects.get(number=number).pk for number in ("A-1001", "A-1003"))
    assert "valid choice" in call(
        "create_ticket", shop.customer1, subject="Hole", message="Big", order=theirs
    )
    call("create_ticket", shop.customer1, subject="Hole", message="Big", order=mine)
    ticket = Ticket.objects.get(customer=shop.customer1, order=mine)
    assert call("update_tickets", shop.manager, id=ticket.pk, resolved=True)["order__number"] == "A-1001"
    assert Ticket.objects.get().resolved


def test_a_booked_slot_is_no_longer_free(shop):
    day = next_monday()
    assert call("book_appointment", shop.customer1, day=day, at="11:00")["id"]
    assert call("free_slots", shop.customer2, day=day) == [
        "10:00",
        "12:00",
        "13:00",
        "14:00",
        "15:00",
        "16:00",
    ]
    for when, at in [(day, "11:30"), (day - timedelta(days=1), "11:00"), (day - timedelta(days=14), "11:00")]:
        assert "no fitting" in call("book_appointment", shop.customer2, day=when, at=at)


@pytest.mark.django_db(transaction=True)
def test_simultaneous_bookings_and_refunds_succeed_once(shop):
    def attempt(job):
        try:
            return call(job[0], shop.customer1, **job[1])
        finally:
            connections.close_all()

    booking = ("book_appointment", {"day": next_monday(), "at": "10:00"})
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(attempt, [booking] * 4 + [("refund_order", {"order_number": "A-1001"})] * 4))
    assert sum("is taken" in answer for answer in answers) == 3
    assert sum("already been refunded" in answer for answer in answers) == 3
    assert Appointment.objects.count() == Refund.objects.count() == 1


def test_sales_are_for_staff_and_leave_out_refunds(shop):
    period = {"first_day": timezone.localdate() - timedelta(days=30), "last_day": timezone.localdate()}
    call("refund_order", shop.customer1, order_number="A-1001")
    report = call("sales_report", shop.manager, **period)
    assert report == {"orders": 3, "revenue": Decimal("178.50"), "items_sold": {"T-shirt": 5, "Jumper": 1}}
    assert call("aggregate_orders", shop.manager, function="count") == {"count": 5}
    assert "permission" in call("sales_report", shop.customer1, **period)
    assert "permission" in call("search_orders", shop.customer1)


def test_mail_goes_only_to_the_user_with_a_subject_of_one_line(shop, mailoutbox):
    call("send_email", shop.customer1, subject="Your\norder", body="It has shipped.")
    assert [(mail.to, mail.subject) for mail in mailoutbox] == [(["customer1@example.com"], "Your order")]
