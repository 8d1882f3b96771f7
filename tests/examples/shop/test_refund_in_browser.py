"""A refund as the customer and the manager see it, on a real site with a mail server."""

import json
import re
import socketserver
import threading
from email import message_from_bytes

import pytest
from playwright.sync_api import expect

from tests.agents.chat.driving import button, expect_answer, send
from tests.project.test_mail import Smtp
from tests.support.browser import assert_accessible, log_in
from tests.support.services import wait_until
from tests.support.site import Site

pytestmark = pytest.mark.needs_chromium

INBOX = "/admin/steward/approval/"


@pytest.fixture(scope="module")
def smtp():
    with socketserver.TCPServer(("127.0.0.1", 0), Smtp) as server:
        server.heard = b""
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def site(smtp):
    address = f"smtp://127.0.0.1:{smtp.server_address[1]}"
    with Site(apps=["examples.shop"], env={"EMAIL_URL": address}) as site:
        site.manage("shop_demo")
        yield site


@pytest.fixture
def manager(browser, site):
    with browser.new_context() as context:
        log_in(page := context.new_page(), site.url, "manager", then=INBOX)
        yield page


def refund(number):
    return f"refund_order {json.dumps({'order_number': number})}"


def set_total(site, total):
    site.shell(f"""
        from examples.shop.models import Order
        Order.objects.filter(number="A-1001").update(total={total!r})
    """)


def test_the_manager_is_mailed_and_approves_only_the_amount_that_is_refunded(page, manager, site, smtp):
    log_in(page, site.url, then="/admin/")
    page.get_by_text("All of Steward's pages").click()
    page.get_by_role("link", name="Mail to approvers").first.click()
    page.get_by_label("Send mail").check()
    assert_accessible(page, "#content")
    button(page, "Save").click()
    expect(page.get_by_text("Mail to approvers is on.")).to_be_visible()
    page.context.clear_cookies()

    log_in(page, site.url, "customer1", then="/?agent=shop_assistant")
    send(page, refund("A-1001"))
    expect(page.locator(".approval")).to_contain_text("Order number")
    wait_until(lambda: b"QUIT" in smtp.heard.upper(), timeout=60, what="the mail")
    assert b"manager@example.com" in smtp.heard
    mail = message_from_bytes(smtp.heard.split(b"data\r\n")[1])
    [address] = re.findall(r"http://\S+", mail.get_payload(decode=True).decode())

    set_total(site, "540.00")
    manager.goto(address)
    expect(manager.get_by_text("The details have changed")).to_be_visible()
    expect(manager.locator("del").last).to_contain_text("54.00")
    manager.goto(site.url + INBOX)
    expect(manager.locator(".sl-request")).to_contain_text(f"Their message: {refund('A-1001')}")
    assert_accessible(manager, ".steward-log")

    set_total(site, "600.00")
    button(manager, "Approve").click()
    expect(manager.get_by_text("has changed since you saw it")).to_be_visible()
    expect(page.locator(".approval[data-status=pending]")).to_contain_text("600.00")
    expect(manager.locator(".sl-request del").last).to_contain_text("540.00")
    button(manager, "Approve").click()
    expect_answer(page, "600.00")
    manager.get_by_role("link", name="Decided").click()
    expect(manager.locator(".sl-request").nth(0)).to_contain_text(re.compile(r"Approved.*Done", re.S))
    expect(manager.locator(".sl-request").nth(1)).to_contain_text("Not done: the details changed")


def test_the_manager_decides_the_selected_cards(manager, site):
    customer = site.client(site.key("customer2"))
    for number in ("A-1003", "A-1004", "A-1005", "A-1002"):  # the last one is someone else's
        customer.post(
            "/api/v1/runs/", json={"agent": "shop_assistant", "message": refund(number), "wait": 30}
        )
    manager.reload()
    for number in ("A-1003", "A-1005"):
        manager.locator(".sl-request", has_text=number).get_by_role("checkbox").check()
    manager.locator("article", has_text="A-1003").get_by_label("Reason").fill("It was worn.")
    manager.get_by_role("checkbox").first.press("Enter")
    assert_accessible(manager, ".steward-log")
    button(manager, "Reject selected").click()
    expect(manager.get_by_text("Rejected: Refund order (2)")).to_be_visible()
    expect(manager.locator("article", has_text="customer2")).to_contain_text("A-1004")
    manager.get_by_role("link", name="Decided").click()
    expect(manager.locator("article", has_text="A-1003")).to_contain_text("It was worn.")
