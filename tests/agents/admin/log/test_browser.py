"""The log and the inbox in Chromium, on a real server with its embedded worker."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, log_in
from tests.support.model_server import call, fail, hold, say
from tests.support.site import Site

pytestmark = pytest.mark.needs_chromium

HOSTILE = '"\'></pre></title><img src=x onerror="window.hacked=1">'


@pytest.fixture(scope="module")
def site(model):
    with Site(env={"OPENAI_BASE_URL": model.url, "OPENAI_MODEL": HOSTILE}) as site:
        yield site


@pytest.fixture(scope="module")
def api(site):
    key = site.shell(f"""
        from django.contrib.auth import get_user_model
        from django.core.management import call_command
        from agents.models import Agent
        tools, texts = ["calculate", "open_vault"], dict.fromkeys(["label", "system_prompt"], {HOSTILE!r})
        Agent.objects.create(name="guard", allowed_tools=tools, audience="users", **texts)
        get_user_model().objects.create_user({HOSTILE!r})
        call_command("steward", "key", {HOSTILE!r})
    """)
    return site.client(key)


@pytest.fixture(autouse=True)
def _fresh_and_patient(model, page):
    """A new server's first page loads every module, which is slow on a busy machine."""
    model.reset()
    page.set_default_timeout(60_000)
    expect.set_options(timeout=30_000)


def ask(api, message, wait=0):
    return api.post("/api/v1/runs/", json={"agent": "guard", "message": message, "wait": wait}).json()["id"]


def check(page):
    assert page.evaluate("window.hacked") is None
    assert page.locator(".steward-log img").count() == 0
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert_accessible(page, ".steward-log")


def test_the_run_page_follows_a_run_and_can_cancel_it_and_run_it_again(page, site, model, api):
    first, second = hold(call("calculate", operation="add", a=1, b=2)), hold(say("It is three."), after=2)
    model.script(first, second, "Three again.")
    log_in(page, site.url, then=f"/admin/steward/run/{ask(api, 'Sum?')}/change/")
    page.locator(".sl-step > summary").click()
    expect(page.locator(".sl-step-body")).to_contain_text("Tools offered")
    first.release()
    expect(page.locator("#steward-writing")).to_contain_text("It")
    expect(page.locator(".sl-step")).to_have_count(3)
    expect(page.locator(".sl-step[open] .sl-message[data-role=assistant]")).to_contain_text(
        '"operation": "add"'
    )
    page.get_by_role("button", name="Cancel run").click()
    expect(page.locator("#steward-verdict")).to_contain_text("The run was cancelled")
    page.get_by_role("button", name="Run again").click()
    page.get_by_role("button", name="Start the run").click()
    expect(page.locator("#steward-verdict")).to_contain_text("No call failed")
    expect(page.locator(".sl-exchange")).to_contain_text("Three again.")


def test_approving_from_the_inbox_with_hostile_markup_everywhere(page, site, model, api):
    model.script(
        fail(503, HOSTILE, {"Retry-After": "0"}),
        say(HOSTILE, reasoning=HOSTILE) + call("calculate", {HOSTILE: HOSTILE}) + call("open_vault"),
        HOSTILE,
    )
    run = ask(api, HOSTILE, wait=30)
    log_in(page, site.url, then="/admin/")
    check(page)
    page.get_by_role("link", name="Open Approvals").click()
    expect(page.locator(".sl-request")).to_contain_text(HOSTILE)
    check(page)
    page.get_by_label("Reason").fill(HOSTILE)
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".sl-empty")).to_have_text("Nothing is waiting.")
    page.get_by_role("link", name="Decided").click()
    page.get_by_role("link", name="See the run").click()
    expect(page.locator(".sl-step[open]")).to_contain_text('"result": "open"')
    expect(page.locator("#steward-verdict")).to_be_visible()
    feedback = {"rating": "down", "comment": HOSTILE}
    assert api.post(f"/api/v1/runs/{run}/feedback/", json=feedback).is_success
    page.reload()
    page.evaluate("document.querySelectorAll('.sl-step').forEach((step) => { step.open = true; })")
    expect(page.locator(".sl-step-body h3")).to_have_count(10)
    expect(page.locator(".sl-feedback")).to_contain_text(HOSTILE)
    check(page)
    for path in ("", "run/", "step/", "spending/?by=user&by=model"):
        page.goto(f"{site.url}/admin/steward/{path}")
        expect(page.locator(".steward-log")).to_contain_text(HOSTILE)
        check(page)
