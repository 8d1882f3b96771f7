"""The chat neither repeats nor withdraws an action unasked, whatever happens to the page."""

import pytest
from playwright.sync_api import expect

from tests.agents.chat.driving import (
    SENDING,
    SUM,
    answer,
    approve_as_staff,
    button,
    choose_option,
    expect_answer,
    hold_back_the_reply,
    message_box,
    send,
    take_errors,
)
from tests.support.browser import assert_accessible, log_in
from tests.support.model_server import call, hold, say
from tests.support.services import wait_until
from tests.support.site import Site

pytestmark = pytest.mark.needs_chromium


@pytest.fixture(scope="module")
def site(chat_model):
    limit = {"STEWARD_SETTINGS": '{"MAX_RUNS_PER_MINUTE": 1000, "AUTOMATIC_TITLES": false}'}
    with Site(env=chat_model.env | limit) as site:
        site.shell("""
            from agents.models import Agent
            from django.contrib.auth.models import User
            from tests.support.site import PASSWORD

            User.objects.create_user("customer", password=PASSWORD)
            Agent.objects.create(name="porter", audience="users", allowed_tools=["unlock_door", "open_vault"])
        """)
        yield site


@pytest.fixture
def chat(page, site, model):
    log_in(page, site.url, "customer", then="/?agent=porter")
    return page


def edit_the_first_message(page, text):
    page.locator(".question").first.hover()
    button(page, "Edit message").first.click()
    page.get_by_label("Edited message").first.fill(text)
    button(page, "Resend").click()


def test_an_edit_asks_first_if_that_answer_or_a_later_one_acted(chat, model):
    model.script("Which door?", call("unlock_door", door="back", pin="1"), "It is open.", "Afresh.")
    send(chat, "Hello")
    expect_answer(chat, "Which door?")
    send(chat, "The back")
    button(chat, "Approve").click()
    expect_answer(chat, "It is open.")

    edit_the_first_message(chat, "Good day")
    dialog = chat.get_by_role("dialog")
    expect(dialog).to_contain_text("may do it a second time")
    button(dialog, "Cancel").click()
    expect(chat.get_by_label("Edited message").first).to_have_value("Good day")
    assert len(model.requests) == 3

    button(chat, "Resend").click()
    button(dialog, "Start over").click()
    expect_answer(chat, "Afresh.")
    expect(chat.locator(".said")).to_have_text(["Good day"])


def test_an_edit_asks_about_what_was_done_on_another_device(chat, model, site, browser):
    model.script("Which door?", call("unlock_door", door="back", pin="1"), "It is open.")
    send(chat, "Hello")
    expect_answer(chat, "Which door?")
    with browser.new_context() as device:
        phone = device.new_page()
        log_in(phone, site.url, "customer", then=chat.url.removeprefix(site.url))
        expect_answer(phone, "Which door?")
        send(phone, "The back")
        button(phone, "Approve").click()
        expect_answer(phone, "It is open.")

    edit_the_first_message(chat, "Good day")
    expect(chat.get_by_role("dialog")).to_contain_text("may do it a second time")


def test_only_its_card_withdraws_a_request_and_it_asks_first(chat, model):
    model.script(call("open_vault"))
    send(chat, "Open it")
    waiting = chat.get_by_role("group", name="Waiting for staff")
    expect(waiting).to_be_visible()

    expect(button(chat, "Stop")).to_be_hidden()
    button(waiting, "Withdraw").click()
    dialog = chat.get_by_role("dialog")
    expect(dialog).to_contain_text("Open vault")
    assert_accessible(chat)
    button(dialog, "Keep waiting").click()
    chat.reload()
    expect(waiting).to_be_visible()

    button(waiting, "Withdraw").click()
    button(dialog, "Withdraw").click()
    expect(chat.locator(".verdict")).to_have_text("Withdrawn")


def test_a_withdrawal_that_comes_after_the_approval_says_so_and_stops_nothing(chat, model, site):
    held = hold(say("You are in."))
    model.script(call("open_vault"), held)
    send(chat, "Open it")
    button(chat, "Withdraw").click()
    dialog = chat.get_by_role("dialog")
    expect(dialog).to_contain_text("Open vault")
    approve_as_staff(site)
    assert held.reached.wait(30)

    button(dialog, "Withdraw").click()
    expect(dialog).to_contain_text("It has been decided")
    dialog.press("Escape")
    held.release()
    expect_answer(chat, "You are in.")
    expect(chat.locator(".verdict")).to_have_text("Approved")


def test_delete_names_the_request_that_it_would_withdraw_even_one_made_meanwhile(chat, model):
    held = hold(call("open_vault"))
    model.script(held)
    send(chat, "Open it soon")
    choose_option(chat, "Delete")
    dialog = chat.get_by_role("dialog")
    expect(dialog).to_be_visible()
    expect(dialog.get_by_text("withdraws")).to_be_hidden()
    held.release()
    expect(chat.locator(".approval")).to_be_visible()

    button(dialog, "Delete").click()
    expect(dialog).to_contain_text("Open vault")
    button(dialog, "Cancel").click()
    choose_option(chat, "Delete")
    expect(dialog.get_by_text("withdraws")).to_be_visible()
    button(dialog, "Delete").click()
    expect(chat.get_by_role("link", name="Open it soon")).to_have_count(0)


def test_a_slow_double_click_on_send_does_not_stop_the_answer(chat, model):
    held = hold(say("One two three four"), after=2)
    model.script(held)
    message_box(chat).fill("Count")
    box = button(chat, "Send").bounding_box()
    spot = (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    chat.mouse.click(*spot)
    expect(answer(chat)).to_contain_text("One")
    chat.mouse.click(*spot)
    chat.reload()
    held.release()
    expect_answer(chat, "four")


def test_a_double_click_on_a_starter_leaves_no_draft(page, site, model):
    log_in(page, site.url, "customer", then="/?agent=assistant")
    model.script("Once.")
    button(page, SUM).evaluate("starter => { starter.click(); starter.click(); }")
    expect_answer(page, "Once.")
    expect(message_box(page)).to_have_value("")


def test_a_message_that_arrived_during_a_page_change_is_no_longer_a_draft(chat, model):
    model.script("Booked.")
    wait = hold_back_the_reply(chat)
    send(chat, "Book a table")
    wait()
    chat.keyboard.type("And a taxi")
    chat.reload()
    expect_answer(chat, "Booked.")
    expect(message_box(chat)).to_have_value("And a taxi")


def test_sending_again_after_a_page_change_repeats_nothing(chat, model, console_errors):
    model.script("Booked.")
    wait = hold_back_the_reply(chat)
    send(chat, "Book a room")
    wait()
    chat.route("**/chat/sent/**", lambda route: route.abort())  # as if the page had asked too early
    with chat.expect_response("**/chat/status/"):
        chat.reload()
    expect(message_box(chat)).to_have_value("Book a room")
    button(chat, "Send").click()
    expect_answer(chat, "Booked.")
    expect(chat.get_by_role("link", name="Book a room")).to_have_count(1)
    take_errors(console_errors, "ERR_FAILED")


def test_a_message_that_never_arrived_stays_a_draft(chat, model, console_errors):
    chat.route(SENDING, lambda route: route.abort(), times=1)
    send(chat, "Book a flight")
    expect(chat.get_by_role("alert")).to_contain_text("cannot be reached")
    with chat.expect_response("**/chat/sent/**"):
        chat.reload()
    model.script("Booked.")
    expect(message_box(chat)).to_have_value("Book a flight")
    assert not model.requests
    button(chat, "Send").click()
    expect_answer(chat, "Booked.")
    take_errors(console_errors, "ERR_FAILED")


def test_a_draft_that_one_tab_sends_leaves_the_other_too(chat, model):
    message_box(chat).fill("Book a boat")
    second = chat.context.new_page()
    second.goto(chat.url)
    expect(message_box(second)).to_have_value("Book a boat")
    model.script("Booked.")
    button(chat, "Send").click()
    expect_answer(chat, "Booked.")
    expect(message_box(second)).to_have_value("")


def test_search_ignores_the_case_of_any_letter(chat, model):
    model.script("Gern.")
    send(chat, "Über den Preis")
    expect_answer(chat, "Gern.")
    chat.get_by_role("searchbox").fill("no such words")
    expect(chat.get_by_text("No conversation matches.")).to_be_visible()
    chat.get_by_role("searchbox").fill("über")
    expect(chat.get_by_role("link", name="Über den Preis")).to_be_visible()


def test_a_removed_file_is_deleted_even_if_it_was_still_on_its_way(chat, site):
    def attach(name):
        chat.locator("input[type=file]").set_input_files(
            {"name": name, "mimeType": "text/plain", "buffer": b"x"}
        )

    def deletion():
        return chat.expect_response(lambda reply: (reply.request.method, reply.status) == ("DELETE", 204))

    attach("kept.txt")
    attach("arrived.txt")
    expect(chat.locator(".composer .files a[href]")).to_have_count(2)
    with deletion():
        button(chat, "Remove arrived.txt").click()
    held = []
    chat.route("**/api/v1/uploads/", lambda route: held.append(route), times=1)
    attach("travelling.txt")
    while not held:
        chat.wait_for_timeout(20)
    button(chat, "Remove travelling.txt").click()
    with deletion():
        held[0].continue_()
    names = "from agents.models import Attachment; print(*Attachment.objects.filter(runs=None))"
    assert site.shell(names) == "kept.txt"


def test_an_overloaded_site_says_so_and_the_message_can_be_sent_later(page, model, console_errors):
    with Site(env=model.env | {"STEWARD_SETTINGS": '{"MAX_QUEUED_RUNS": 1, "EMBEDDED_THREADS": 1}'}) as site:
        model.script(held := hold(), "Second.", "Here you are.")
        other = site.client(site.key("other"))
        for _ in range(2):
            other.post("/api/v1/runs/", json={"agent": "assistant", "message": "Hi"}).raise_for_status()
            assert held.reached.wait(30)
        log_in(page, site.url)
        send(page, "My long question")
        expect(page.get_by_role("alert")).to_contain_text(
            "The site is too busy to take this now. Try again in"
        )
        take_errors(console_errors, "503")
        page.reload()
        expect(message_box(page)).to_have_value("My long question")
        held.release()
        wait_until(lambda: len(model.requests) == 2)
        message_box(page).press("Enter")
        expect_answer(page, "Here you are.")
        page.goto("about:blank")
