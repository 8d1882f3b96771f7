"""A tab that stayed open while the login changed: on the standalone site and a host with its own login."""

import pytest
from playwright.sync_api import expect

from tests.agents.chat.driving import (
    button,
    expect_answer,
    hold_back_the_reply,
    message_box,
    send,
    take_errors,
)
from tests.support.browser import assert_accessible, log_in
from tests.support.site import PASSWORD, Site

pytestmark = pytest.mark.needs_chromium


@pytest.fixture(scope="module")
def standalone(chat_model):
    with Site(env=chat_model.env) as site:
        site.create_user("other")
        site.chat = "/"
        yield site


@pytest.fixture(scope="module")
def host(chat_model):
    with Site(env=chat_model.env | {"DJANGO_SETTINGS_MODULE": "tests.agents.chat.host.settings"}) as site:
        site.create_user("other")
        site.chat = "/help/ai/"
        yield site


@pytest.fixture(params=["standalone", "host"])
def site(request):
    return request.getfixturevalue(request.param)


def log_in_elsewhere(page, site, username):
    tab = page.context.new_page()
    log_in(tab, site.url, username)
    tab.close()


def conversations(page, site):
    """Those of whoever is logged in now."""
    return page.request.get(f"{site.url}{site.chat}api/v1/conversations/")


def submit_login(page, username):
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(PASSWORD)
    button(page, "Log in").click()


def test_a_message_is_not_stored_for_whoever_logged_in_meanwhile(page, site, model, console_errors):
    log_in(page, site.url, then=site.chat)
    log_in_elsewhere(page, site, "other")
    send(page, "Private")
    expect(page.get_by_role("alert")).to_contain_text("Someone else has logged in")
    assert conversations(page, site).json()["results"] == []

    page.get_by_role("link", name="Log in again").click()
    submit_login(page, "admin")
    expect(message_box(page)).to_have_value("Private")
    take_errors(console_errors, "401")


def test_an_open_bubble_refuses_too(page, host, model, console_errors):
    log_in(page, host.url)
    button(page, "Chat with Assistant").click()
    frame = page.frame_locator("steward-chat iframe")
    expect(frame.get_by_placeholder("Message Assistant")).to_be_visible()
    log_in_elsewhere(page, host, "other")
    send(frame, "Private")
    expect(frame.get_by_role("alert")).to_contain_text("Someone else has logged in")
    assert conversations(page, host).json()["results"] == []
    take_errors(console_errors, "401")


def test_a_bubble_does_not_open_as_someone_else_than_its_page_was_for(page, host):
    log_in(page, host.url)
    log_in_elsewhere(page, host, "other")
    button(page, "Chat with Assistant").click()
    frame = page.frame_locator("steward-chat iframe")
    expect(frame.get_by_text("Someone else has logged in")).to_be_visible()
    page.reload()
    expect(frame.get_by_placeholder("Message Assistant")).to_be_visible()


def test_the_bubble_finds_a_message_that_was_sent_as_the_page_changed(page, host, model):
    log_in(page, host.url)
    button(page, "Chat with Assistant").click()
    frame = page.frame_locator("steward-chat iframe")
    expect(frame.get_by_placeholder("Message Assistant")).to_be_visible()
    model.script("Booked.")
    wait = hold_back_the_reply(page)
    send(frame, "Book a table")
    wait()
    page.goto(f"{host.url}/?another-page")
    expect_answer(frame, "Booked.")
    expect(message_box(frame)).to_have_value("")


@pytest.mark.parametrize("meanwhile", ["admin", "other"])
def test_logging_out_works_from_an_older_tab(page, site, meanwhile, console_errors):
    log_in(page, site.url, then=site.chat)
    expect(page.get_by_placeholder("Message Assistant")).to_be_visible()
    page.wait_for_load_state("networkidle")
    log_in_elsewhere(page, site, meanwhile)
    button(page, "Log out").click()
    expect(button(page, "Log in")).to_be_visible()
    assert conversations(page, site).status == 401


def test_logging_out_twice_ends_on_the_login_page(page, site, console_errors):
    log_in(page, site.url, then=site.chat)
    page.context.clear_cookies()
    button(page, "Log out").click()
    expect(button(page, "Log in")).to_be_visible()
    take_errors(console_errors, "401")


def test_logging_out_works_in_a_browser_that_allows_no_storage(page, site):
    page.add_init_script("Object.defineProperty(window, 'localStorage', {value: null})")
    log_in(page, site.url, then=site.chat)
    button(page, "Log out").click()
    expect(button(page, "Log in")).to_be_visible()


def test_logging_in_works_from_an_older_tab(page, site):
    page.goto(site.url + site.chat)
    log_in_elsewhere(page, site, "other")
    submit_login(page, "admin")
    expect(page.locator(".account bdi")).to_have_text("admin")


def test_the_admins_older_tabs_offer_to_log_in_or_out_once_more(page, standalone, console_errors):
    page.goto(f"{standalone.url}/admin/steward/agent/")
    log_in_elsewhere(page, standalone, "other")
    submit_login(page, "admin")
    expect(page.get_by_role("alert")).to_contain_text("out of date")
    submit_login(page, "admin")
    page.wait_for_url(f"{standalone.url}/admin/steward/agent/")

    log_in_elsewhere(page, standalone, "admin")
    page.locator("#logout-form button").click()
    expect(page.get_by_role("alert")).to_contain_text("still logged in as admin")
    assert_accessible(page)
    button(page, "Log out").click()
    expect(button(page, "Log in")).to_be_visible()
    assert conversations(page, standalone).status == 401
    take_errors(console_errors, "403")
