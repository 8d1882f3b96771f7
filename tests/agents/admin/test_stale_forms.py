"""A form that was open while someone else saved, in Chromium."""

import pytest
from playwright.sync_api import expect

from agents.models import Budget, EvalCase, EvalRun
from tests.agents.renaming.kit import make_preset, make_server
from tests.agents.renaming.test_pages import CATALOGUE, page_of
from tests.support.agent_kit import make_agent
from tests.support.browser import save_twice
from tests.tools.sources.django_models.ledger import ACCOUNTS
from tools.models import HttpSource, ModelSource, ToolPolicy

pytestmark = [pytest.mark.needs_chromium, pytest.mark.django_db(transaction=True)]

STALE = "after you opened the page"


@pytest.fixture
def visit(page, live_server, boss):
    cookie = boss.cookies["sessionid"]
    page.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": live_server.url}])
    page.route("**/favicon.ico", lambda route: route.fulfill(status=204))
    expect.set_options(timeout=20_000)
    return lambda address: page.goto(live_server.url + address)


def save(page):
    with page.expect_navigation():
        page.get_by_role("button", name="Save", exact=True).click()


def http_tool():
    return HttpSource.objects.create(
        name="pay", url="https://pay.test/", description="Pays.", method="POST", audience="users"
    )


@pytest.mark.parametrize(
    ("make", "field", "value"),
    [
        (http_tool, "approval", "staff"),
        (http_tool, "active", False),
        (lambda: ModelSource.objects.create(**ACCOUNTS), "operations", ["search"]),
        (lambda: make_server("crm", "find").tools.get(), "enabled", False),
        (lambda: Budget.objects.create(scope="site", period="day", cost=50), "cost", 5),
        (lambda: make_preset("main"), "model", "cheaper"),
    ],
)
def test_it_says_what_it_would_put_back_and_does_so_only_when_saved_again(make, field, value, page, visit):
    row = make()
    stored = type(row).objects.values_list(field, flat=True)
    before = stored.get()
    visit(page_of(getattr(row, "server", row)))
    stored.update(**{field: value})
    save(page)
    expect(page.get_by_text(STALE)).to_have_count(1)
    assert stored.get() == value
    save(page)
    assert stored.get() == before


def test_the_catalogue_does_the_same(page, visit):
    visit(f"{CATALOGUE}calculate/")
    ToolPolicy.objects.create(tool="calculate", approval="staff")
    page.get_by_label("Enabled").uncheck()
    save(page)
    expect(page.get_by_text(f"changed to “Staff approve” {STALE}")).to_be_visible()
    page.locator("[name=approval]").select_option("staff")
    save(page)
    assert ToolPolicy.objects.values_list("enabled", "approval").get() == (False, "staff")


def test_a_double_click_is_no_conflict(page, visit):
    visit(page_of(http_tool()))
    page.locator("#id_description").fill("Pays a bill.")
    save_twice(page)
    expect(page.get_by_text("was changed successfully").first).to_be_visible()
    expect(page.get_by_text(STALE)).to_have_count(0)


def test_a_double_click_starts_tests_once(page, visit):
    make_preset("main")
    make_agent()
    EvalCase.objects.create(agent="helper", name="one", message="Hi")
    visit("/admin/steward/evalrun/add/?agent=helper")
    page.route(page.url, lambda route: (route.fetch(max_redirects=0), route.fulfill(status=204)))
    with page.expect_response(page.url):
        page.get_by_role("button", name="Run tests").click(no_wait_after=True)
    page.get_by_role("button", name="Run tests").click(no_wait_after=True)
    page.wait_for_timeout(1000)
    assert EvalRun.objects.count() == 1
