import json

import pytest
from playwright.sync_api import expect

from tests.agents.chat.driving import answer, button, expect_answer, send
from tests.support.agent_kit import make_agent, results
from tests.support.browser import assert_accessible, log_in
from tests.support.model_server import call, say

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.needs_chromium]


@pytest.mark.parametrize("width", [1280, 375])
def test_a_user_connects_from_the_chat_and_disconnects(
    page, live_server, server, configure, sign_in, authority, owner, width
):
    configure(AUTOMATIC_TITLES=False)
    make_agent("crm_whoami")
    authority.store.clients["steward"].redirect_uris = [f"{live_server.url}/connections/crm/callback/"]
    server.script(call("crm_whoami"), say("Please connect first."))
    page.set_viewport_size({"width": width, "height": 740})
    log_in(page, live_server.url, "owner")
    send(page, "Who am I in the CRM?")
    expect_answer(page, "Connect your Acme <CRM> account")
    assert_accessible(page)

    with page.context.expect_page() as opened:
        answer(page).get_by_role("link", name="Connect").click()
    tab = opened.value
    tab.set_viewport_size({"width": width, "height": 740})
    button(tab, "Connect").click()
    tab.get_by_label("Account").fill("me@crm")
    button(tab, "Allow").click()
    expect(tab.get_by_role("status")).to_contain_text("go back to your conversation")
    assert_accessible(tab)
    assert tab.evaluate("document.documentElement.scrollWidth") <= width

    server.script(call("crm_whoami"), lambda body: json.dumps(results(body)[-1]))
    send(page, "And now?")
    expect_answer(page, "me@crm")
    expect(answer(page).get_by_role("link", name="Connect")).to_have_count(0)

    button(tab, "Disconnect").click()
    expect(tab.get_by_text("Not connected")).to_be_visible()
    assert authority.store.access == {}


def test_staff_who_try_an_agent_or_a_tool_get_the_link_too(page, live_server, server, sign_in, superuser):
    agent = make_agent("crm_whoami")
    server.script(call("crm_whoami"), say("Please connect first."))
    link = page.get_by_role("link", name="Connect your Acme <CRM> account")

    log_in(page, live_server.url, "superuser", then=f"/admin/steward/agent/{agent.pk}/change/")
    page.get_by_label("Message to try").fill("Who am I?")
    button(page, "Try it").click()
    expect(link).to_have_attribute("href", f"/connections/{sign_in.pk}/", timeout=20_000)

    page.goto(f"{live_server.url}/admin/steward_tools/toolpolicy/crm_whoami/")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(link).to_have_attribute("href", f"/connections/{sign_in.pk}/")
