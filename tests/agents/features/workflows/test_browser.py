import pytest
from django.urls import reverse
from playwright.sync_api import expect

import agents
from agents.models import Agent
from tests.agents.features.workflows.kit import make_workflow
from tests.support.browser import assert_accessible, log_in

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.needs_chromium]


def add_step(page, kind):
    page.get_by_role("button", name=kind).click()
    return page.locator(".sw-step").nth(page.locator(".sw-step").count() - 1)


def insert(step, label, reference):
    step.locator(".sw-refers", has=step.page.get_by_label(label)).get_by_label(
        "Insert a reference"
    ).select_option(reference)


def test_a_workflow_is_built_from_the_empty_form_tried_saved_and_run(page, live_server, superuser):
    log_in(page, live_server.url, "superuser", then="/admin/steward/workflow/add/")
    page.get_by_label("Name:").fill("quote")

    total = add_step(page, "Call a tool")
    total.get_by_label("Tool").select_option("calculate")
    expect(total).to_contain_text("The tool needs a value for operation.")
    total.get_by_label("operation").fill("add")
    total.get_by_label("The first number").fill("40")
    total.get_by_label("Insert a reference").nth(2).select_option("{input.data.…}")
    page.keyboard.type("price")

    reply = add_step(page, "Say a text")
    reply.get_by_label("Text").fill("The total is ")
    insert(reply, "Text", "{call.result}")

    check = add_step(page, "Wait for a yes")
    check.get_by_label("Question").fill("Is that much fine?")
    check.get_by_label("Who decides").select_option("user")
    check.get_by_role("button", name="Add a condition").click()
    insert(check, "Only if", "{call.result}")
    check.get_by_label("Comparison").select_option(label="is more than")
    check.get_by_label("Value").fill("100")
    check.get_by_role("button", name="Move up").click()
    total.get_by_label("Key").fill("sum")
    page.keyboard.press("Tab")

    expect(page.locator(".sw-diagram [data-key=approve]")).to_contain_text("if {sum.result} > 100")
    expect(page.locator(".sw-problems li")).to_have_count(0)
    assert_accessible(page, "#steward-steps")
    page.get_by_label("Data to try").fill('{"price": 70}')
    page.get_by_role("button", name="Try it").click()
    expect(page.get_by_role("log")).to_contain_text("The total is 110")
    page.get_by_role("button", name="Save and continue editing").click()

    expect(page.locator(".sw-step")).to_have_count(3)
    assert Agent.objects.get(name="quote").steps == [
        {"key": "sum", "tool": "calculate", "args": {"operation": "add", "a": 40, "b": "{input.data.price}"}},
        {
            "key": "approve",
            "approval": "Is that much fine?",
            "approver": "user",
            "when": "{sum.result} > 100",
        },
        {"key": "reply", "say": "The total is {sum.result}"},
    ]
    page.set_viewport_size({"width": 390, "height": 800})
    page.locator(".sw-diagram").wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    run = agents.run("quote", user=superuser, data={"price": 70})
    page.goto(f"{live_server.url}/admin/steward/run/{run.pk}/change/")
    expect(page.locator("[data-key=approve]")).to_contain_text("Waiting for approval")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("[data-key=reply]")).to_contain_text("Succeeded")
    assert_accessible(page, "#steward-path")


def test_a_long_text_stays_inside_its_box(page, live_server, superuser):
    make_workflow({"key": "reply", "say": "WIDE " * 20})
    run = agents.run("flow", "Go.", user=superuser)
    log_in(page, live_server.url, "superuser", then=f"/admin/steward/run/{run.pk}/change/")
    box = page.locator("[data-key=reply]")
    assert box.bounding_box()["width"] == pytest.approx(box.locator("rect").bounding_box()["width"], abs=2)


@pytest.mark.parametrize("goes_on", [False, True])
def test_the_person_in_the_chat_stops_a_run_that_waits_for_a_time(page, live_server, owner, goes_on):
    make_workflow(
        {"key": "pause", "wait": "2 hours", "when": "{input.message} = later"},
        {"key": "reply", "say": "Hello"},
    )
    run = agents.run("flow", "later", user=owner)
    log_in(
        page, live_server.url, "owner", then=reverse("steward:chat-conversation", args=[run.conversation_id])
    )
    expect(page.locator(".progress")).to_contain_text("Waiting until")
    if goes_on:
        page.locator("textarea:visible").fill("now")
        page.keyboard.press("Enter")
        expect(page.locator(".prose")).to_have_text("Hello")
    page.locator(".answer").get_by_role("button", name="Stop").click()
    expect(page.locator(".answer").first.get_by_text("Stopped.")).to_be_visible()
    expect(page.get_by_role("button", name="Stop")).to_have_count(0)
    run.refresh_from_db()
    assert run.status == "cancelled"
