"""The chat page in Chromium, against the standalone site with its embedded worker."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.agents.chat.driving import (
    SUM,
    answer,
    approve_as_staff,
    button,
    choose_option,
    expect_answer,
    expect_the_sum,
    message_box,
    script_the_sum,
    send,
    take_errors,
)
from tests.support.browser import assert_accessible, log_in
from tests.support.model_server import call, fail, hold, say
from tests.support.site import Site

pytestmark = pytest.mark.needs_chromium

HOSTILE = (
    "<img src=x onerror=alert(1)><script>alert(1)</script> "
    "[go](javascript:alert(1)) ![chart](http://localhost:1/leak.png)"
)
ICON = bytes.fromhex("47494638396101000100800000000000ffffff21f90401000000002c00000000010001000002024401003b")
HAND_OVER_FILE = """(box, [type, name]) => {
    const data = new DataTransfer();
    data.items.add(new File(["Text of " + name], name));
    const [Kind, field] = type === "drop" ? [DragEvent, "dataTransfer"] : [ClipboardEvent, "clipboardData"];
    box.dispatchEvent(new Kind(type, {[field]: data, bubbles: true, cancelable: true}));
}"""
FROM_BOTTOM = "node => node.scrollHeight - node.scrollTop - node.clientHeight"


@pytest.fixture(scope="module")
def site(chat_model):
    with Site(env=chat_model.env) as site:
        site.shell(f"""
            from agents.models import Agent, Conversation, Message, Preset, Provider
            from django.contrib.auth.models import User
            from tests.support.site import PASSWORD

            User.objects.create_user("customer", password=PASSWORD)
            Agent.objects.create(
                name="porter", emoji="🚪", description={HOSTILE!r}, audience="users",
                allowed_tools=["unlock_door", "open_vault"], starters=["Let me in"],
            )
            demo = Provider.objects.create(name="demo", kind="demo")
            preset = Preset.objects.create(key="demo", provider=demo, model="rules")
            Agent.objects.create(name="trial", audience="users", preset=preset)
            talker = User.objects.create_user("talker", password=PASSWORD)
            long = Conversation.objects.create(user=talker, agent="trial", title="Question 0")
            Message.objects.bulk_create(
                Message(
                    conversation=long, role="user", content=f"Question {{n}}", position=n, offset=n, tokens=1
                )
                for n in range(45)
            )
        """)
        yield site


@pytest.fixture
def chat(page, site, model):
    log_in(page, site.url, "customer")
    return page


def pick(page, label):
    page.get_by_role("button", name="Agent:").click()
    page.get_by_role("group", name="Agents").get_by_role("button", name=label).click()


def test_a_sum_is_answered_through_two_calls_and_found_again(chat, model):
    assert_accessible(chat)
    script_the_sum(model)
    button(chat, SUM).click()
    expect_the_sum(chat)
    expect(chat.locator(".call.opens")).to_have_count(0)  # a customer sees labels only
    expect(chat.locator("[aria-live]")).to_contain_text("717500")
    expect(chat.locator("[aria-current]")).to_contain_text(model.TITLE)
    assert_accessible(chat)

    choose_option(chat, "Rename")
    chat.get_by_role("textbox", name="Title").fill("Commission")
    chat.keyboard.press("Enter")
    expect(chat).to_have_title("Commission · Steward")
    with chat.expect_download() as download:
        choose_option(chat, "Export as JSON")
    assert json.loads(Path(download.value.path()).read_text())["messages"][0]["content"] == SUM

    chat.get_by_role("link", name="New chat").click()
    chat.get_by_role("searchbox").fill("no such words")
    expect(chat.get_by_text("No conversation matches.")).to_be_visible()
    chat.get_by_role("searchbox").fill("717500")
    chat.get_by_role("link", name="Commission").click()
    expect_the_sum(chat)

    choose_option(chat, "Delete")
    button(chat.get_by_role("dialog"), "Delete").click()
    expect(chat.get_by_role("link", name="Commission")).to_have_count(0)
    expect(button(chat, SUM)).to_be_visible()


def test_a_reload_a_second_tab_and_a_lost_connection_pick_the_answer_up(chat, model, console_errors):
    held = hold(say("**One** two three four", reasoning="Count slowly."), after=3)
    model.script(held)
    send(chat, "Count")
    expect(answer(chat).locator("strong")).to_have_text("One")
    expect(chat.get_by_text("Count slowly.")).to_be_hidden()
    message_box(chat).fill("A draft")

    chat.route("**/changes/", lambda route: route.abort())
    chat.reload()
    expect(chat.get_by_text("The connection was lost.")).to_be_visible()
    chat.unroute("**/changes/")
    expect(answer(chat).locator(".parts > .prose")).to_have_text(re.compile(r"^One two( three)?\s*$"))
    expect(message_box(chat)).to_have_value("A draft")
    take_errors(console_errors, "ERR_FAILED")

    second = chat.context.new_page()
    second.goto(chat.url)
    expect(answer(second)).to_contain_text("One two")
    held.release()
    for tab in (chat, second):
        expect_answer(tab, "four")
        expect(answer(tab).locator(".parts > .prose")).to_have_text("One two three four")

    model.script("Five")
    send(chat, "Go on")
    expect_answer(second, "Five")


def test_stop_keeps_the_text_and_an_answer_can_be_retried_edited_copied_and_rated(chat, model):
    chat.context.grant_permissions(["clipboard-read", "clipboard-write"])
    held = hold(say("Half an answer and more"), after=3)
    model.script(held, "Second try\n\n```python\nprint(1 < 2)\n```", "After the edit")
    send(chat, "First wording")
    expect(answer(chat)).to_contain_text("Half an")
    button(chat, "Stop").click()
    expect(chat.get_by_text("Stopped.", exact=True)).to_be_visible()
    expect_answer(chat, "Half an")
    assert held.hung_up.wait(10)

    button(chat, "Answer again").click()
    expect_answer(chat, "Second try")
    button(chat, "Copy code").click()
    assert chat.evaluate("navigator.clipboard.readText()") == "print(1 < 2)"
    button(chat, "Copy answer").click()
    assert chat.evaluate("navigator.clipboard.readText()").startswith("Second try\n\n```python")

    button(chat, "Edit message").click()
    chat.get_by_label("Edited message").fill("Better wording")
    button(chat, "Resend").click()
    expect_answer(chat, "After the edit")
    expect(chat.locator(".said")).to_have_text(["Better wording"])
    assert [message["content"] for message in model.requests[-1]["messages"][1:]] == ["Better wording"]

    button(chat, "Bad answer").click()
    chat.get_by_label("Comment", exact=True).fill("Too short")
    button(chat, "Save comment").click()
    expect(button(chat, "Too short")).to_be_visible()
    chat.reload()
    expect(button(chat, "Bad answer")).to_have_attribute("aria-pressed", "true")
    expect(button(chat, "Too short")).to_be_visible()


def test_approvals_are_decided_in_place_or_by_staff(chat, model, site):
    model.script(*(call("unlock_door", door=door, pin="1234") for door in ("back", "front")))
    model.script(call("open_vault"), "You are in.")
    pick(chat, "Porter")
    button(chat, "Let me in").click()
    card = chat.get_by_role("group", name="Needs your approval: Unlock door")
    expect(card.locator("dd")).to_have_text(["back", "1234"])
    assert_accessible(chat)
    card.get_by_label("Reason").fill("Wrong door")
    button(card, "Reject").click()

    expect(card.locator("dd")).to_have_text(["front", "1234"])
    assert "Wrong door" in model.requests[1]["messages"][-1]["content"]
    chat.reload()
    button(card, "Approve").click()

    waiting = chat.get_by_role("group", name="Waiting for staff to approve: Open vault")
    expect(waiting).to_be_visible()
    expect(waiting.get_by_role("button")).to_have_text(["Withdraw"])
    approve_as_staff(site)
    expect_answer(chat, "You are in.")
    expect(chat.locator(".verdict")).to_have_text(["Rejected", "Approved", "Approved"])
    expect(chat.locator(".call small")).to_have_text(["Not run", "Done", "Done"])

    button(chat, "Answer again").click()
    expect(chat.get_by_role("dialog")).to_contain_text("may do it a second time")


def test_files_are_attached_by_button_drop_and_paste(chat, model, console_errors):
    for name, content in [("dot.gif", ICON), ("broken.pdf", b"not a PDF")]:
        with chat.expect_file_chooser() as chooser:
            button(chat, "Attach files").click()
        chooser.value.set_files({"name": name, "mimeType": "application/octet-stream", "buffer": content})
    expect(chat.get_by_role("alert")).to_contain_text("broken.pdf")
    take_errors(console_errors, "400")
    for event in [("drop", "dropped.txt"), ("paste", "pasted.txt"), ("drop", "unwanted.txt")]:
        message_box(chat).evaluate(HAND_OVER_FILE, event)
    expect(chat.locator(".composer .files a[href]")).to_have_count(4)
    button(chat, "Remove unwanted.txt").click()
    chat.reload()

    model.script("Read them.")
    send(chat, "Look")
    expect_answer(chat, "Read them.")
    expect(chat.locator(".question .files bdi")).to_have_text(["dot.gif", "dropped.txt", "pasted.txt"])
    expect(chat.locator(".question img")).to_have_js_property("naturalWidth", 1)
    expect(chat.locator(".composer .files li")).to_have_count(0)
    sent = json.dumps(model.requests[0])
    assert all(text in sent for text in ["Text of dropped.txt", "Text of pasted.txt", "data:image/gif"])
    assert "unwanted" not in sent


def test_hostile_markup_stays_text_and_loads_nothing(page, site, model):
    log_in(page, site.url)
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    model.script(say(HOSTILE, reasoning=HOSTILE) + call("unlock_door", door=HOSTILE, pin="1"), HOSTILE)
    pick(page, "Porter")
    send(page, HOSTILE)
    expect(page.locator(".approval dd").first).to_have_text(HOSTILE)
    expect(page.locator("[aria-current]")).to_contain_text("<img src=x")
    button(page, "Approve").click()
    expect_answer(page, "<script>alert(1)</script>")
    page.locator(".call summary").click()

    expect(page.locator(".call pre")).to_contain_text("<img src=x")
    expect(page.locator(".said")).to_have_text(HOSTILE)
    expect(page.locator("main :is(img, script, [onerror], [href^=javascript])")).to_have_count(0)
    assert all(url.startswith(site.url) for url in requested)


def test_errors_are_explained_and_lose_nothing(chat, model, site, console_errors):
    send(chat, "word " * 40_001)
    expect(chat.get_by_role("alert")).to_contain_text("200,000 characters")
    expect(message_box(chat)).to_have_value("word " * 40_001)

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    model.script(fail(401, "Wrong key"), "It works now.", "Welcome back.")
    chat.route("**/runs/", lose_the_reply, times=1)
    send(chat, "Only once")
    expect(chat.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(message_box(chat)).to_have_value("Only once")
    button(chat, "Send").click()
    expect_answer(chat, "did not accept the API key")
    expect(chat.get_by_role("link", name="Only once")).to_have_count(1)
    assert_accessible(chat)
    button(chat, "Try again").click()
    expect_answer(chat, "It works now.")

    chat.context.clear_cookies()
    send(chat, "Still here")
    expect(chat.get_by_role("link", name="Log in again")).to_be_visible()
    log_in(chat.context.new_page(), site.url, "customer")  # which changes the CSRF token
    button(chat, "Send").click()
    expect_answer(chat, "Welcome back.")
    take_errors(console_errors, "400|401|403|ERR_FAILED")


def test_enter_sends_but_not_while_composing_and_scrolling_follows_only_at_the_bottom(chat, model):
    box, scroller = message_box(chat), chat.get_by_role("region", name="Messages")
    box.fill("にほん")
    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    box.press("Shift+Enter")
    box.press_sequentially("go")
    held = hold(say("".join(f"Line {number}\n\n" for number in range(120)), pieces=4), after=2)
    model.script(held)
    box.press("Enter")
    expect(chat.get_by_text("Line 55", exact=True)).to_be_in_viewport()
    assert model.requests[0]["messages"][-1]["content"] == "にほん\ngo"

    scroller.evaluate("node => node.scrollTo(0, 100)")
    expect(button(chat, "Go to the latest message")).to_be_visible()
    held.release()
    expect_answer(chat, "Line 119")
    assert scroller.evaluate("node => node.scrollTop") == 100
    button(chat, "Go to the latest message").click()
    assert scroller.evaluate(FROM_BOTTOM) < 2


def test_a_long_conversation_loads_in_pages_on_a_dark_phone(page, site):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    log_in(page, site.url, "talker")
    button(page, "Show conversations").click()
    assert_accessible(page, ".sidebar")
    page.get_by_role("link", name="Question 0").click()
    expect(page.locator(".turn")).to_have_count(20)
    expect(page.get_by_text("Question 44")).to_be_in_viewport()
    page.get_by_text("This is a rule-based demo, not an AI model.").click()
    expect(page.locator(".dock").get_by_text("OPENAI_API_KEY")).to_be_visible()
    assert_accessible(page)

    scroller = page.get_by_role("region", name="Messages")
    for count, was_first in [(40, 25), (45, 5)]:
        scroller.evaluate("node => node.scrollTo(0, 0)")
        expect(page.locator(".turn")).to_have_count(count)
        expect(page.get_by_text(f"Question {was_first}", exact=True)).to_be_in_viewport()
    expect(page.locator(".said")).to_have_text([f"Question {number}" for number in range(45)])
    assert scroller.evaluate("node => node.scrollWidth") <= 360
