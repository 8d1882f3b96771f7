import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, log_in
from tests.support.model_server import ModelServer
from tests.support.site import Site

SET_UP = """
    from django.contrib.auth import get_user_model
    from examples.shop.models import Ticket
    for subject in ["The parcel is late", "<img src=x onerror=alert(1)>"]:
        Ticket.objects.create(customer=get_user_model().objects.get(), subject=subject, message="Help")
"""
SORTER = """
    from agents.models import Agent, Preset, Provider
    provider = Provider.objects.create(name="local", base_url={url!r})
    preset = Preset.objects.create(key="local", provider=provider, model="m", input_price=1, output_price=4)
    Agent.objects.create(name="sorter", preset=preset)
"""


def fill_in(page, site, agent):
    log_in(page, site.url, then="/admin/shop/ticket/")
    page.locator("#action-toggle").check()
    page.locator("select[name=action]").select_option("run_agent")
    page.locator("button[name=index]").click()
    page.get_by_label("Agent", exact=True).select_option(agent)
    page.get_by_label("Instruction").fill("Triage this.")


@pytest.mark.needs_chromium
@pytest.mark.needs_redis
def test_the_page_follows_the_runs_that_the_action_starts(page, redis_server):
    with Site(redis=redis_server, apps=["examples.shop"]) as site:
        site.shell(SET_UP)
        fill_in(page, site, "assistant")
        assert_accessible(page, ".steward-log")
        page.get_by_role("button", name="Run on 2 rows").click()
        expect(page.get_by_text("No worker is running.")).to_be_visible(timeout=20_000)
        site.start_worker()
        expect(page.get_by_text("Succeeded: 2")).to_be_visible(timeout=90_000)
        expect(page.get_by_role("rowheader", name="<img src=x")).to_be_visible()
        assert_accessible(page, ".steward-log")


@pytest.mark.needs_chromium
@pytest.mark.needs_redis
def test_a_capped_bulk_run_is_estimated_raised_and_applied(page, redis_server):
    with ModelServer() as model, Site(redis=redis_server, apps=["examples.shop"]) as site:
        model.respond = lambda body: (
            '{"staff_notes": "Ask the <b>carrier</b> where it is.", "resolved": true}'
        )
        site.shell(SET_UP + SORTER.format(url=model.url))
        site.start_worker()
        fill_in(page, site, "sorter")
        for name in ("Staff notes", "Resolved"):
            page.get_by_role("group", name="Fields to fill in").get_by_label(name, exact=True).check()
        page.get_by_label("Cap in tokens").fill("10")
        expect(page.get_by_text("This assumes one call to m for each row")).to_be_visible(timeout=20_000)
        assert_accessible(page, ".steward-log")
        page.get_by_role("button", name="Run on 2 rows").click()
        expect(page.get_by_text("2 of 2 finished")).to_be_visible(timeout=90_000)
        expect(page.get_by_text("This bulk run has reached its cap.")).to_be_visible()
        page.get_by_label("Cap in tokens").fill("100000")
        page.get_by_role("button", name="Change the cap").click()
        page.get_by_role("button", name="Retry 1 row").click()
        page.get_by_label("Proposed for").first.check()  # and stays so while the table is redrawn
        expect(page.get_by_role("button", name="Apply all (2)")).to_be_visible(timeout=90_000)
        assert_accessible(page, ".steward-log")
        page.get_by_role("button", name="Apply selected").click()
        expect(page.get_by_text("Rows written: 1.")).to_be_visible()
        page.get_by_role("button", name="Apply all (1)").click()
        expect(page.get_by_text("Written", exact=True)).to_have_count(2)
