import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, log_in
from tests.support.model_server import ModelServer, say
from tests.support.site import Site

NEW_TICKET = """
    from django.contrib.auth import get_user_model
    from examples.shop.models import Ticket
    user = get_user_model().objects.get()
    Ticket.objects.create(customer=user, subject="<img src=x> is late", message="Help")
"""
NOTES = "from examples.shop.models import Ticket; print(Ticket.objects.get().staff_notes)"


@pytest.mark.needs_chromium
def test_a_trigger_is_built_from_the_empty_form_and_works(page):
    with (
        ModelServer() as model,
        Site(
            apps=["examples.shop"], env={"OPENAI_BASE_URL": model.url, "OPENAI_MODEL": "test-model"}
        ) as site,
    ):
        model.respond = lambda body: say('{"staff_notes": "Ask the carrier."}')
        log_in(page, site.url, then="/admin/steward/trigger/add/")
        page.get_by_label("Name:").fill("triage")

        page.get_by_label("On a schedule").check()
        expect(page.get_by_label("Kind of row")).to_be_hidden()
        page.get_by_label("Schedule:").select_option(label="Every Monday at 08:00")
        page.get_by_label("Time zone").select_option("Asia/Jakarta")
        expect(page.locator("#steward-times li")).to_contain_text(["08:00 WIB"] * 5)
        page.get_by_label("Cron line").fill("0 25 * * 1")
        expect(page.locator("#steward-times")).to_contain_text("bad hour")

        page.get_by_label("A row is created").check()
        expect(page.get_by_label("Cron line")).to_be_hidden()
        page.get_by_label("Kind of row").select_option("shop.Ticket")
        page.locator(".field-fields").get_by_label("Subject").check()
        page.locator(".field-write_back").get_by_label("Staff notes").select_option("staff_notes")
        with page.expect_response(lambda reply: "agent=assistant" in reply.url):
            page.get_by_label("Agent:").select_option("assistant")
        page.get_by_label("Message:").fill("Say what to do next.")
        assert_accessible(page, "#trigger_form", ignore=["color-contrast"])
        page.get_by_role("button", name="Save", exact=True).click()
        page.get_by_role("link", name="Firings", exact=True).click()
        expect(page.get_by_text("It has not fired yet.")).to_be_visible()

        site.shell(NEW_TICKET)  # the first save of another process
        expect(page.get_by_text("Written: Staff notes.")).to_be_visible(timeout=60_000)
        expect(page.get_by_role("link", name="<img src=x> is late")).to_be_visible()
        assert site.shell(NOTES) == "Ask the carrier."

        model.respond = lambda body: say('{"staff_notes": "Send it again."}')
        page.reload()
        page.get_by_role("button", name="Try it").click()
        expect(page.get_by_text("Ask the carrier. → Send it again.")).to_be_visible(timeout=60_000)
        assert site.shell(NOTES) == "Ask the carrier."
        assert_accessible(page, ".steward-log")
