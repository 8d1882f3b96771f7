import pytest
from playwright.sync_api import expect

from tests.agents.chat.driving import answer, button, expect_answer, send
from tests.agents.documents import files
from tests.support.browser import assert_accessible, log_in
from tests.support.site import Site

pytestmark = pytest.mark.needs_chromium

POLICY = files.saved(
    files.pdf("Welcome to our shop.", "A hoodie can be sent back within 30 days. <b>Unworn</b>")
)


def test_a_pdf_becomes_a_cited_answer_and_a_gap_a_typed_one(page):
    with Site() as site:
        log_in(page, site.url, then="/admin/steward/knowledgebase/add/")
        page.get_by_label("Name").fill("policies")
        button(page, "Save").click()
        documents = page.url
        page.get_by_label("Files").set_input_files(
            [
                {"name": "Returns policy.pdf", "mimeType": "application/pdf", "buffer": POLICY},
                {"name": "Broken.pdf", "mimeType": "application/pdf", "buffer": b"%PDF-"},
            ]
        )
        button(page, "Upload").click()
        expect(page.get_by_text("Ready: 1")).to_be_visible()
        expect(page.get_by_role("row", name="Broken")).to_contain_text("damaged")
        assert_accessible(page, ".steward-log")

        page.get_by_role("link", name="Try a question").click()
        page.get_by_label("Question").fill("can I send back a hoodie")
        button(page, "Search").click()
        expect(page.get_by_role("heading", name="Returns policy")).to_contain_text("page 2")
        assert_accessible(page, ".steward-log")

        page.goto(f"{site.url}/admin/steward/agent/")
        page.get_by_role("link", name="assistant").first.click()
        page.get_by_role("checkbox", name="policies").check()
        button(page, "Save").first.click()
        page.goto(site.url)
        send(page, "Can I send back a hoodie?")
        expect_answer(page, "This is what “Returns policy” says")
        for _ in range(2):  # as it arrived, and as it is stored
            source = answer(page).get_by_role("list", name="Sources")
            expect(source.get_by_text("within 30 days")).to_be_hidden()
            answer(page).get_by_role("button", name="Source 1: Returns policy").click()
            expect(source.get_by_text("within 30 days. <b>Unworn</b>")).to_be_visible()
            expect(source).to_contain_text("page 2")
            assert_accessible(page)
            page.reload()

        send(page, "Do you sell bicycles?")
        expect_answer(page, "I found nothing")
        page.goto(documents)
        page.get_by_role("link", name="Unanswered").click()
        page.get_by_role("link", name="Answer it").click()
        page.get_by_label("Answer", exact=True).fill("Only tandems.")
        button(page, "Save").click()
        expect(page.get_by_text("There are none.")).to_be_visible()
        page.goto(documents)
        expect(page.get_by_text("Ready: 2")).to_be_visible()
        page.goto(site.url)
        send(page, "A bicycle, please")
        expect_answer(page, "Only tandems.")
