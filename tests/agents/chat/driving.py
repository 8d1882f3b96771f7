"""Drives the chat page as a person would."""

import re

from playwright.sync_api import expect

from agents.chat import titles
from tests.support.model_server import ModelServer, call, say

SUM = "What is 15% of 2,450,000, plus 350,000?"
SENDING = re.compile(r"/api/v1/(runs|conversations/[^/]+/messages)/$")

expect.set_options(timeout=20_000)


class ChatModel(ModelServer):
    """Answers requests for a title apart from the script, since they may come at any time."""

    TITLE = "A fitting title"

    def _turn_for(self, path, headers, body):
        if body["messages"][0]["content"] == titles.PROMPT:
            return say(self.TITLE)
        return super()._turn_for(path, headers, body)

    @property
    def env(self):
        return {"OPENAI_BASE_URL": self.url, "OPENAI_MODEL": "test-model"}


def send(page, text):
    box = page.get_by_role("textbox", name="Message", exact=True)
    box.fill(text)
    box.press("Enter")


def answer(page):
    return page.locator(".answer").last


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def expect_answer(page, text):
    """Waits until the run has ended too."""
    expect(answer(page)).to_contain_text(text)
    expect(button(answer(page), "Good answer")).to_be_visible()


def message_box(page):
    return page.get_by_role("textbox", name="Message", exact=True)


def choose_option(page, name):
    page.locator("li:has([aria-current])").get_by_role("button", name="Options for").click()
    page.locator(".menu:popover-open").get_by_text(name).click()


def take_errors(console_errors, pattern):
    """A refused request is an error in the console, whatever the page makes of it."""
    assert any(re.search(pattern, error) for error in console_errors), console_errors
    console_errors[:] = [error for error in console_errors if not re.search(pattern, error)]


def hold_back_the_reply(page):
    """The server gets the next message, and the page never hears of it."""
    replies = []
    page.route(SENDING, lambda route: replies.append(route.fetch()), times=1)

    def wait():
        while not replies:
            page.wait_for_timeout(20)

    return wait


def script_the_sum(model):
    model.script(
        call("calculate", operation="multiply", a=2450000, b=0.15),
        call("calculate", operation="add", a=367500, b=350000),
        lambda body: f"The calculator says: {body['messages'][-1]['content']}",
    )


def expect_the_sum(page):
    expect_answer(page, '"result": 717500')
    expect(answer(page).locator(".call summary")).to_contain_text(["Calculate", "Calculate"])
    expect(answer(page).locator(".call small")).to_have_text(["Done", "Done"])


def approve_as_staff(site):
    manager = site.client(site.key("admin", "approve"))
    [pending] = manager.get("/api/v1/approvals/?status=pending").json()["results"]
    manager.post(f"/api/v1/approvals/{pending['id']}/approve/", json={}).raise_for_status()
