"""From a wrong answer to a tested, published and withdrawn fix, in a browser and on a Celery worker."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, log_in
from tests.support.model_server import ModelServer, call
from tests.support.site import Site

CONFIGURATION = """
providers: [{name: local, base_url: "%s"}]
presets: [{key: main, provider: local, model: test-model, input_price: "1", output_price: "4", active: true}]
agents:
  - {name: support, system_prompt: Returns are free for 14 days., audience: users}
  - {name: till, allowed_tools: [calculate], audience: users}
"""
QUESTION = "How long can I return a jacket?"
PATIENCE = 60_000


def respond(body):
    """Repeats its prompt, or else the result of its tool."""
    if "tools" not in body:
        return body["messages"][0]["content"].split("\n")[0]
    last = body["messages"][-1]
    return last["content"] if last["role"] == "tool" else call("calculate", operation="add", a=1, b=2)


@pytest.fixture(scope="module")
def site(redis_server):
    with ModelServer() as model, Site(redis=redis_server) as site:
        model.respond = respond
        site.start_worker()
        site.manage("steward", "import", "-", input=CONFIGURATION % model.url)
        yield site


def inspect(page, name):
    """With TEST_SCREENSHOTS set to a folder, the page is also pictured there."""
    assert_accessible(page, "#content")
    folder = os.environ.get("TEST_SCREENSHOTS")
    for width, scheme in [(390, "dark"), *[(390, "light"), (1280, "dark")] * bool(folder), (1280, "light")]:
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if folder:
            page.screenshot(path=Path(folder) / f"{name}-{width}-{scheme}.png", full_page=True)


def press(page, name, role="button"):
    with page.expect_navigation():
        page.locator("#content").get_by_role(role, name=name, exact=True).click()


def pass_rates(page):
    expect(page.locator("#steward-report:not([data-running])")).to_be_visible(timeout=PATIENCE)
    return page.get_by_role("row", name="Pass rate").get_by_role("cell").all_inner_texts()


@pytest.mark.needs_chromium
@pytest.mark.needs_redis
def test_a_wrong_answer_becomes_a_test_that_guards_its_fix(site, page):
    client = site.client(site.key("customer"))

    def ask():
        return client.post("/api/v1/runs/", json={"agent": "support", "message": QUESTION, "wait": 60}).json()

    wrong = ask()
    log_in(page, site.url, then=f"/admin/steward/run/{wrong['id']}/change/")
    press(page, "Save as test", "link")
    expect(page.get_by_label("Message:", exact=True)).to_have_value(QUESTION)
    expect(page.get_by_text("Returns are free for 14 days.")).to_be_visible()
    page.get_by_label("Contains").fill("30 days")
    page.get_by_label("Tool", exact=True).select_option("calculate")
    expect(page.get_by_label("Tool", exact=True)).to_have_count(2)
    inspect(page, "case")
    page.get_by_role("button", name="Remove").click()
    press(page, "Save and run")
    inspect(page, "start")
    press(page, "Run tests")
    assert pass_rates(page) == ["0 of 1 (0%)"]
    expect(page.locator(".se-check", has_text="not met")).to_contain_text("Contains “30 days”")
    inspect(page, "failed")

    press(page, "Open the agent", "link")
    page.locator("#id_system_prompt").fill("Returns are free for 30 days.")
    press(page, "Save as draft")
    press(page, "Run tests on the draft", "link")
    page.get_by_label("Other version").select_option("Published")
    page.get_by_label("Repeats").fill("2")
    press(page, "Run tests")
    assert pass_rates(page) == ["2 of 2 (100%)", "0 of 2 (0%)"]
    page.get_by_text("better").click()
    inspect(page, "compared")
    assert "14 days" in ask()["answer"]

    press(page, "Open the agent", "link")
    press(page, "Publish draft")
    assert "30 days" in ask()["answer"]
    assert "1 of 1 (100%)" in site.manage("steward", "eval", "support").stdout
    worker = site.shell("from agents.models import Run; print(Run.objects.latest('created_at').worker)")
    assert f":{site.workers[0].pid}:" in worker

    press(page, "Versions", "link")
    press(page, "Restore version 1")
    restored = ask()
    assert ("14 days" in restored["answer"], restored["version"]) == (True, 3)


@pytest.mark.needs_chromium
@pytest.mark.needs_redis
def test_recorded_results_are_edited_replayed_and_set_aside(site, page):
    client, asked = site.client(site.key("buyer")), {"agent": "till", "message": "1 + 2?", "wait": 60}
    first = client.post("/api/v1/runs/", json=asked).json()
    log_in(page, site.url, then=f"/admin/steward/run/{first['id']}/change/")
    press(page, "Save as test", "link")
    result = page.get_by_label("Its result").first
    expect(result).to_have_value('{"status": "success", "result": 3, "expression": "1 + 2 = 3"}')
    result.fill('{"status": "error", "message": "The <b>till</b> is shut."}')
    page.get_by_label("Contains").fill("success")
    inspect(page, "recorded")
    press(page, "Save and run")
    press(page, "Run tests")
    assert pass_rates(page) == ["0 of 1 (0%)"]
    expect(page.get_by_text("calculate returned an error: The <b>till</b> is shut.")).to_be_visible()
    inspect(page, "replayed")

    press(page, "Run tests again", "link")
    page.get_by_label("Run live as").fill("buyer")
    inspect(page, "live")
    press(page, "Run tests")
    assert pass_rates(page) == ["1 of 1 (100%)"]
    expect(page.locator(".se-case")).to_contain_text("Tools ran live, with the rights of buyer.")

    later = client.post("/api/v1/runs/", json=asked | {"conversation": first["conversation"]}).json()
    site.shell(
        "from agents.models import Run; from agents.retention.erasing import remove_payloads; "
        f"remove_payloads(Run.objects.filter(pk='{first['id']}'))"
    )
    page.goto(f"{site.url}/admin/steward/run/{later['id']}/change/")
    page.locator(".sl-step > summary").first.click()
    expect(page.get_by_text("This request can no longer be shown whole.")).to_be_visible()
    inspect(page, "partial")
    page.get_by_role("button", name="Run again").click()
    expect(page.locator("#steward-again")).to_contain_text("not those of buyer")
    expect(page.locator("#steward-again")).to_contain_text("removed from the log are left out")
    inspect(page, "again")
