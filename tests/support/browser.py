"""Chromium for tests of pages: the `browser` and `page` fixtures, logging in, and accessibility checks."""

import shutil

import pytest
from django.db import connections

from tests.support.site import PASSWORD

_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@pytest.fixture(scope="module")
def browser(missing_service):
    """Lives for one module, since Playwright keeps an event loop running in the tests' thread.

    The ORM works meanwhile, but `async_to_sync` and `asyncio.run` do not.
    """
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        missing_service("Chromium is not installed (chromium)")
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        chromium = playwright.chromium.launch(executable_path=program, args=_ARGUMENTS)
        yield chromium
        chromium.close()
        # Django keeps separate connections inside a loop, which nothing could reach afterwards.
        connections.close_all()


@pytest.fixture
def console_errors():
    """What the `page` reported. A test that expects errors checks this list and clears it."""
    return []


@pytest.fixture
def page(browser, console_errors):
    """A page with no cookies. An error in its console fails the test."""

    def record(message):
        if message.type == "error":
            console_errors.append(f"{message.text} ({message.location['url']})")

    with browser.new_context() as context:
        context.set_default_timeout(20_000)
        page = context.new_page()
        page.on("console", record)
        page.on("pageerror", lambda error: console_errors.append(str(error)))
        yield page
    if console_errors:
        pytest.fail("Errors in the browser's console:\n" + "\n".join(console_errors), pytrace=False)


def log_in(page, url, username="admin", password=PASSWORD, then="/"):
    """Log in through the form of the site at `url`, and land on the path `then`."""
    page.goto(f"{url}/accounts/login/?next={then}")
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(password)
    with page.expect_navigation():
        page.get_by_role("button", name="Log in").click()


def save_twice(page, button="Save"):
    """As in a double click, the server gets the form twice and only the second reply is shown."""

    def drop_the_reply(route):
        route.fetch(max_redirects=0)
        route.fulfill(status=204)

    page.route(page.url, drop_the_reply, times=1)
    save = page.get_by_role("button", name=button, exact=True)
    with page.expect_response(lambda reply: reply.status == 204):
        save.click(no_wait_after=True)
    with page.expect_event("load"):
        save.click(no_wait_after=True)


def assert_accessible(page, context=None, ignore=()):
    """Fail on what axe-core finds in the page or the selector `context`, but for the rules in `ignore`."""
    from axe_playwright_python.sync_playwright import Axe

    violations = Axe().run(page, context=context, options={"preload": False}).response["violations"]
    found = [
        f"{rule['id']}: {rule['help']}: {node['html'][:200]}"
        for rule in violations
        if rule["id"] not in ignore
        for node in rule["nodes"]
    ]
    assert not found, "\n".join(found)
