"""The bubble on a host with a URL prefix, a nonce-only policy, DENY, and its CSRF token in the session."""

import pytest
from playwright.sync_api import expect

from tests.agents.chat.driving import SUM, button, expect_the_sum, script_the_sum
from tests.support.browser import assert_accessible, log_in
from tests.support.site import Site

pytestmark = pytest.mark.needs_chromium


@pytest.fixture(scope="module")
def site(chat_model):
    with Site(env=chat_model.env | {"DJANGO_SETTINGS_MODULE": "tests.agents.chat.host.settings"}) as site:
        yield site


def test_the_bubble_chats_with_the_sites_login_and_keeps_its_own_looks(page, site, model):
    page.goto(site.url)
    expect(page.locator("steward-chat, script")).to_have_count(0)
    log_in(page, site.url)
    launcher = button(page, "Chat with Assistant")
    expect(launcher).to_have_css("color", "rgb(255, 255, 255)")
    expect(page.get_by_role("heading", name="Shop")).to_have_css("color", "rgb(139, 0, 0)")

    launcher.click()
    frame = page.frame_locator("steward-chat iframe")
    expect(frame.get_by_role("textbox", name="Message", exact=True)).to_be_focused()
    script_the_sum(model)
    page.keyboard.type(SUM)
    page.keyboard.press("Enter")
    expect_the_sum(frame)
    assert_accessible(page.frames[1])

    page.reload()
    expect_the_sum(frame)
    assert page.url == f"{site.url}/"
    frame.get_by_role("textbox", name="Message", exact=True).press("Escape")
    expect(launcher).to_have_attribute("aria-expanded", "false")
    expect(launcher).to_be_focused()


def test_the_chat_gets_a_tab_where_the_host_allows_no_frame(page, site, console_errors):
    log_in(page, site.url, then="/?no-frames")
    with page.expect_popup() as opened:
        button(page, "Chat with Assistant").click()
    expect(opened.value.get_by_placeholder("Message Assistant")).to_be_visible()
    assert opened.value.url == f"{site.url}/help/ai/?agent=assistant"
    assert "Content Security Policy" in console_errors.pop()
