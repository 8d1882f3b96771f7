import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, log_in
from tests.support.site import Site

SET_UP = """
    from django.contrib.auth import get_user_model
    from examples.shop.models import Ticket
    for subject in ["The parcel is late", "<img src=x onerror=alert(1)>"]:
        Ticket.objects.create(customer=get_user_model().objects.get(), subject=subject, message="Help")
"""


@pytest.mark.needs_chromium
@pytest.mark.needs_redis
def test_the_page_follows_the_runs_that_the_action_starts(page, redis_server):
    with Site(redis=redis_server, apps=["examples.shop"]) as site:
        site.shell(SET_UP)
        log_in(page, site.url, then="/admin/shop/ticket/")
        page.locator("#action-toggle").check()
        page.locator("select[name=action]").select_option("run_agent")
        page.locator("button[name=index]").click()
        page.get_by_label("Agent", exact=True).select_option("assistant")
        page.get_by_label("Instruction").fill("Triage this.")
        assert_accessible(page, ".steward-log")
        page.get_by_role("button", name="Run on 2 rows").click()
        expect(page.get_by_text("No worker is running.")).to_be_visible(timeout=20_000)
        site.start_worker()
        expect(page.get_by_text("Succeeded: 2")).to_be_visible(timeout=90_000)
        expect(page.get_by_role("rowheader", name="<img src=x")).to_be_visible()
        assert_accessible(page, ".steward-log")
