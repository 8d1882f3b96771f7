import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible, log_in
from tests.support.model_server import call, fail, hold, say
from tests.support.site import Site

pytestmark = pytest.mark.needs_chromium

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def site(model):
    environment = {"OPENAI_BASE_URL": model.url, "OPENAI_MODEL": "test-model"}
    with Site(apps=["examples.shop"], env=environment) as site:
        yield site


def try_it(page, message):
    page.get_by_label("Message to try").fill(message)
    page.get_by_label("Message to try").press("Enter")


def test_an_agent_is_tried_saved_and_chatted_with(page, site, model):
    log_in(page, site.url, then="/admin/steward/agent/add/")
    page.get_by_label("Name:").fill("sums")
    page.get_by_label("System prompt").fill("You do sums.")
    tools = page.locator("#id_allowed_tools")
    tools.get_by_role("checkbox", name="send_email").check()
    tools.get_by_role("searchbox").fill("CALCULATE")
    tools.get_by_role("searchbox").press("Enter")
    expect(tools.get_by_role("checkbox", name="send_email")).to_be_hidden()
    tools.get_by_role("checkbox", name="calculate").first.check()
    page.get_by_text("Assembled prompt").click()
    expect(page.locator("[data-part=prompt]")).to_have_text("You do sums.")

    transcript = page.get_by_role("log")
    sum_call, mail = call("calculate", operation="add", a=1, b=2), call("send_email", subject="3", body="3")
    model.script(sum_call, mail, say(f"It is 3. {MARKUP}"))
    try_it(page, "Mail me 1 + 2")
    expect(transcript).to_contain_text(f"It is 3. {MARKUP}", timeout=20_000)
    expect(transcript.locator("summary")).to_have_text(["calculate done", "send_email not executed"])
    expect(page.get_by_role("button", name="Try it")).to_be_enabled()
    assert_accessible(page, "#content")

    model.script(hold())
    try_it(page, "And then?")
    expect(transcript).to_contain_text("Working")
    page.get_by_role("button", name="Stop").click()
    expect(transcript).to_contain_text("Stopped.", timeout=20_000)
    expect(page.get_by_label("Message to try")).to_have_value("And then?")
    model.reset()
    model.script(fail(401))
    try_it(page, "And now?")
    expect(transcript.locator(".steward-problems")).to_be_visible(timeout=20_000)
    assert [message["content"] for message in model.requests[-1]["messages"][1::2]] == [
        "Mail me 1 + 2",
        "And now?",
    ]
    with page.expect_popup() as log:
        transcript.get_by_role("link", name="See the log").first.click()
    expect(log.value.locator("#content")).to_contain_text("Mail me 1 + 2")

    page.get_by_role("button", name="Save and continue editing").click()
    page.get_by_role("link", name="Open in chat").click()
    model.reset()
    model.respond = lambda body: say("Four, in the chat.")
    page.get_by_role("heading", name="Sums").wait_for()
    page.get_by_placeholder("Message Sums").fill("What is 2 + 2?")
    page.get_by_role("button", name="Send").click()
    expect(page.locator("main")).to_contain_text("Four, in the chat.", timeout=20_000)
    assert {"role": "system", "content": "You do sums."} in [body["messages"][0] for body in model.requests]


def test_a_draft_is_published_and_rolled_back_and_many_tools_warn(page, site):
    site.shell("""
        from agents.models import Agent
        names = [Agent.objects.create(name=f"colleague_{number}").name for number in range(20)]
        Agent.objects.create(name="writer", system_prompt="Write short letters.", delegates=names)
    """)
    log_in(page, site.url, then="/admin/steward/agent/?q=writer")
    assert_accessible(page, "#result_list")
    page.get_by_role("link", name="Writer").click()
    page.wait_for_url("**/change/")
    warning = page.get_by_text("is offered 21 tools")
    expect(warning).to_be_hidden()
    page.locator("[name=allowed_tools][value=calculate]").check()
    expect(warning).to_be_visible()

    page.get_by_label("System prompt").fill("Write long letters.")
    page.get_by_role("button", name="Save as draft").click()
    page.wait_for_url("**/*version=draft*")
    expect(page.locator("#steward-draft-notice ins")).to_have_text(["long", "calculate"])
    assert_accessible(page, "#content")
    page.get_by_role("button", name="Publish draft").click()
    page.get_by_role("link", name="Versions").click()
    page.wait_for_url("**/versions/writer/")
    assert_accessible(page, "#content")
    page.get_by_role("button", name="Restore version 1").click()
    page.get_by_role("link", name="Writer", exact=True).click()
    expect(page.get_by_label("System prompt")).to_have_value("Write short letters.")
