import pytest
from playwright.sync_api import expect

from tests.agents.interop.clients import complete
from tests.support.browser import assert_accessible
from tests.support.model_server import call, hold, say
from tests.support.site import PASSWORD


@pytest.mark.needs_chromium
def test_a_user_who_is_not_staff_follows_the_link_confirms_and_reads_the_result(sdk, server, sent, page):
    answer = hold(say("Sent to <b>Ann</b>."))
    server.script(call("mail", to="<i>ann</i>@example.com"), answer)

    page.goto(complete(sdk).steward["approvals"][0]["url"])
    page.get_by_label("Username").fill("owner")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()

    expect(page.get_by_text("<i>ann</i>@example.com")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("heading", name="Result")).to_be_visible()
    answer.release()
    expect(page.get_by_text("Sent to <b>Ann</b>.")).to_be_visible(timeout=15_000)
    assert sent == ["<i>ann</i>@example.com"]
