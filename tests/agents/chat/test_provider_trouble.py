"""What the chat page says when the provider is in trouble, in Chromium and with the embedded worker."""

import json

import pytest
from playwright.sync_api import expect

from tests.agents.chat.driving import answer, button, expect_answer, send
from tests.agents.engine.test_omissions import picture, refusing
from tests.support.browser import assert_accessible, log_in
from tests.support.model_server import fail, hold
from tests.support.site import Site

pytestmark = pytest.mark.needs_chromium


@pytest.fixture(scope="module")
def site(chat_model):
    settings = {"RETRY_BASE_SECONDS": 0.1, "AUTOMATIC_TITLES": False}
    with Site(env=chat_model.env | {"STEWARD_SETTINGS": json.dumps(settings)}) as site:
        site.shell("from agents.models import Provider; Provider.objects.update(max_concurrent=1)")
        site.create_user("customer")
        yield site


@pytest.fixture
def chat(page, site, model):
    log_in(page, site.url, "customer")
    return page


def test_the_chat_says_that_it_waits_for_the_model_also_after_a_reload(chat, model):
    model.respond = fail(503)
    send(chat, "Hello")
    expect(answer(chat).locator(".progress")).to_contain_text("The model is unavailable for now")
    chat.reload()
    expect(answer(chat).locator(".progress")).to_contain_text("The model is unavailable for now")
    expect(button(chat, "Stop")).to_be_visible()
    model.respond = "I am back."
    expect_answer(chat, "I am back.")
    expect(answer(chat).locator(".progress")).to_be_hidden()


def test_the_chat_says_that_it_waits_for_a_turn_until_it_has_one(chat, site, model):
    model.script(first := hold(), second := hold())
    site.client(site.key("other")).post("/api/v1/runs/", json={"agent": "assistant", "message": "Hi"})
    assert first.reached.wait(20)
    send(chat, "Hello")
    expect(answer(chat).locator(".progress")).to_contain_text("Waiting for a turn")
    first.release()
    expect(answer(chat).locator(".progress")).to_have_text("Working…")
    second.release()
    expect_answer(chat, "Done.")


def test_a_refused_image_is_named_as_text_beside_the_answer(chat, model):
    model.respond = refusing([1])
    file = {"name": "<b>scan.png", "mimeType": "image/png", "buffer": picture("", 1).read()}
    with chat.expect_response("**/uploads/"):
        chat.locator("input[type=file]").set_input_files(file)
    expect(chat.get_by_text("Uploading…")).to_have_count(0)
    send(chat, "What is this?")
    expect_answer(chat, "Fine.")
    chat.reload()
    expect(answer(chat).locator(".notice.warning")).to_contain_text("did not accept <b>scan.png")
    assert_accessible(chat)
    send(chat, "Never mind")
    expect(chat.locator(".answer")).to_have_count(2)
    expect_answer(chat, "Fine.")
    expect(answer(chat).locator(".notice.warning")).to_be_hidden()
