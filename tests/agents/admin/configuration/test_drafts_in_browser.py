"""Neither a colleague's draft nor one's own typing is lost unasked."""

import pytest
from playwright.sync_api import expect

from agents.models import Agent, Draft
from agents.principals import SITE
from agents.services.access import Actor
from agents.services.configuration import versions
from tests.support.browser import assert_accessible, log_in, save_twice

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.needs_chromium]


@pytest.fixture
def agent(db):
    return Agent.objects.create(name="writer", label="Writer", system_prompt="Live.\n")


@pytest.fixture
def visit(page, live_server, superuser, agent):
    path = f"/admin/steward/agent/{agent.pk}/change/"
    return lambda query="": log_in(page, live_server.url, "superuser", then=path + query)


def colleague_drafts(agent, **values):
    versions.save_draft(Actor(SITE), agent, values)


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def test_a_change_joins_a_colleagues_draft_even_after_a_mistake(page, visit, agent, console_errors):
    visit()
    colleague_drafts(agent, system_prompt="Theirs.", description="Their words.")
    page.locator("#id_label").fill("Mine")
    page.locator("#id_description").fill("My words.")
    press(page, "Save as draft")
    expect(page.get_by_text("You are editing the draft")).to_have_count(0)
    expect(page.locator("#steward-draft-notice")).to_contain_text("yours would win: description")
    assert_accessible(page, "#content")
    # axe looks for the admin's own `@import` relative to the page.
    console_errors[:] = [error for error in console_errors if "widgets.css" not in error]

    page.locator("#id_audience").select_option("groups")
    press(page, "Add my changes to the draft")
    page.locator("#id_audience").select_option(agent.audience)
    with page.expect_navigation():
        page.locator("#id_label").press("Enter")
    assert Draft.objects.get().changes == {
        "label": "Mine",
        "description": "My words.",
        "system_prompt": "Theirs.",
    }


def test_two_people_edit_the_same_draft(page, visit, agent):
    colleague_drafts(agent, system_prompt="First.", description="Dropped by me.")
    visit("?version=draft")
    colleague_drafts(agent, system_prompt="Second.", description="Dropped by me.")
    page.locator("#id_label").fill("Mine")
    page.locator("#id_description").fill("")
    press(page, "Save and publish")
    press(page, "Add my changes to the draft")
    assert Draft.objects.get().changes == {"label": "Mine", "system_prompt": "Second."}
    assert Agent.objects.get().version == 1


def test_replacing_a_colleagues_draft_asks_first(page, visit, agent):
    colleague_drafts(agent, system_prompt="Theirs.")
    visit()
    page.locator("#id_label").fill("Mine")
    press(page, "Save as draft")
    page.get_by_role("button", name="Replace the draft with mine").click()  # the question is dismissed
    assert Draft.objects.get().changes == {"system_prompt": "Theirs."}
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Replace the draft with mine")
    assert Draft.objects.get().changes == {"label": "Mine"}


@pytest.mark.parametrize(("query", "save"), [("", "Save"), ("?version=draft", "Save draft")])
def test_publishing_waits_for_unsaved_typing(page, visit, agent, query, save):
    colleague_drafts(agent, system_prompt="Draft.")
    visit(query)
    publish, why = page.get_by_role("button", name="Publish draft"), page.get_by_text("not saved yet")
    page.locator("#id_label").fill("Typed")
    expect(publish).to_be_disabled()
    expect(why).to_be_visible()
    page.locator("#id_label").fill("Writer")
    expect(publish).to_be_enabled()

    page.locator("#id_audience").select_option("groups")
    press(page, save)
    expect(page.locator(".errornote")).to_be_visible()
    expect(publish).to_be_disabled()


def test_leaving_unsaved_typing_asks_first(page, visit, agent):
    colleague_drafts(agent, system_prompt="Draft.")
    visit()
    page.locator("#id_label").click()
    page.locator("#id_label").fill("Typed")
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog"):
        page.get_by_role("link", name="Edit the draft").click(no_wait_after=True)
    expect(page.locator("#id_label")).to_have_value("Typed")


def test_a_double_click_on_save_as_draft_is_no_conflict(page, visit):
    visit()
    page.locator("#id_label").fill("Mine")
    save_twice(page, "Save as draft")
    expect(page.get_by_text("The draft is saved.").first).to_be_visible()
    expect(page.locator(".errornote")).to_have_count(0)
