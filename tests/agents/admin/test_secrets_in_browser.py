"""A secret is lost neither to a validation error nor to a double click."""

import pytest
from playwright.sync_api import expect

from agents.features.webhooks.models import Webhook
from agents.models import ApiKey, Provider
from agents.services.access.keys import authenticate
from tests.support.browser import log_in, save_twice
from tools import secrets
from tools.models.http_sources import HttpSource
from tools.models.mcp_servers import McpServer

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.needs_chromium]


@pytest.fixture
def visit(page, live_server, superuser):
    def open_form(model, pk=None):
        path = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        log_in(page, live_server.url, "superuser", then=path + (f"{pk}/change/" if pk else "add/"))

    return open_form


def save(page):
    with page.expect_navigation():
        page.get_by_role("button", name="Save", exact=True).click()


@pytest.mark.parametrize("model", [HttpSource, McpServer, Provider])
def test_a_typed_secret_outlasts_validation_errors(page, visit, live_server, model):
    old, source = secrets.encrypt("old"), {"url": live_server.url, "audience": "staff", "active": False}
    column, field, values = {
        HttpSource: ("secret", "new_secret", source | {"description": "Finds.", "method": "GET"}),
        McpServer: ("second_secret", "new_second_secret", source),
        Provider: ("encrypted_key", "api_key", {"kind": "openai", "base_url": live_server.url}),
    }[model]
    visit(model, model.objects.create(name="crm", **values, **{column: old}).pk)
    page.locator(f"#id_{field}").fill("brand-new")
    page.locator("#id_name").fill("")
    for _ in range(2):
        save(page)
        expect(page.locator(".errornote")).to_be_visible()
        assert "brand-new" not in page.content()
    page.locator("#id_name").fill("crm")
    save(page)
    assert secrets.decrypt(getattr(model.objects.get(), column)) == "brand-new"


def test_a_typed_secret_can_be_taken_back(page, visit, live_server):
    visit(Provider, Provider.objects.create(name="crm", kind="openai", base_url=live_server.url).pk)
    page.locator("#id_api_key").fill("brand-new")
    page.locator("#id_api_key_env").fill("CRM_KEY")
    save(page)
    page.get_by_label("Use what you typed").uncheck()
    save(page)
    assert Provider.objects.values_list("encrypted_key", "api_key_env").get() == ("", "CRM_KEY")


def test_a_double_click_makes_one_key_and_shows_it(page, visit):
    visit(ApiKey)
    save_twice(page)
    assert authenticate(page.locator("#steward-secret").inner_text()).key == ApiKey.objects.get()


@pytest.mark.parametrize("edit", ["add", "move", "replace"])
def test_a_double_click_shows_a_webhooks_secret(page, visit, live_server, settings, edit):
    settings.STEWARD = settings.STEWARD | {"HTTP_ALLOWED_HOSTS": ["localhost", "127.0.0.1"]}
    hook = None if edit == "add" else Webhook.objects.create(name="crm", url=live_server.url, active=False)
    visit(Webhook, hook and hook.pk)
    page.locator("#id_name").fill("crm")
    if edit == "replace":
        page.get_by_label("Replace the secret").check()
    else:
        page.locator("#id_url").fill(f"{live_server.url}/events/")
    save_twice(page)
    expect(page.locator("#steward-secret")).to_have_text(secrets.decrypt(Webhook.objects.get().secret))
    expect(page.get_by_text("saved only once")).to_be_visible()
