import re

import pytest
from playwright.sync_api import expect

from agents.features.webhooks.models import Webhook
from agents.models import ApiKey
from agents.services.access.keys import authenticate
from tests.support.browser import assert_accessible, log_in
from tools import secrets

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.needs_chromium]


def test_kinds_fill_in_addresses_a_key_shows_once_and_a_tool_is_tried(
    page, live_server, superuser, console_errors
):
    log_in(page, live_server.url, "superuser", then="/admin/steward/provider/add/")
    kind, address = page.get_by_label("Kind"), page.get_by_label("Address")
    kind.select_option("openai")
    kind.select_option("groq")
    assert address.input_value() == "https://api.groq.com/openai/v1"
    address.fill("https://proxy.example.com/v1")
    kind.select_option("mistral")
    assert address.input_value() == "https://proxy.example.com/v1"

    page.goto(f"{live_server.url}/admin/steward/apikey/add/")
    page.get_by_role("button", name="Save").click()
    page.wait_for_url("**/change/")
    secret = page.locator("#steward-secret").inner_text()
    assert authenticate(secret).user == superuser
    assert_accessible(page, "#content")
    page.reload()
    assert secret not in page.content()
    page.get_by_role("button", name="Revoke this key").click()
    page.get_by_text("Keys revoked: 1.").wait_for()
    assert not ApiKey.objects.get().is_valid

    page.goto(f"{live_server.url}/admin/steward_tools/toolpolicy/")
    assert_accessible(page, "#content")
    page.get_by_role("link", name="calculate", exact=True).click()
    page.get_by_label("operation", exact=True).select_option(label="multiply")
    page.get_by_label("a", exact=True).fill("1.5")
    page.get_by_label("b", exact=True).fill("4")
    page.get_by_role("button", name="Run", exact=True).click()
    assert '"result": 6' in page.get_by_role("status").inner_text()
    assert page.get_by_label("a", exact=True).input_value() == "1.5"
    assert_accessible(page, "#content")
    # axe looks for the admin's own `@import` relative to the page.
    console_errors[:] = [error for error in console_errors if "widgets.css" not in error]


def test_reloading_a_webhooks_new_secret_does_not_replace_it_again(page, live_server, superuser):
    hook = Webhook.objects.create(name="crm", url=live_server.url, active=False)
    log_in(page, live_server.url, "superuser", then=f"/admin/steward/webhook/{hook.pk}/change/")
    page.get_by_label("Replace the secret").check()
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_role("button", name="Copy").wait_for()
    secret = page.locator("#steward-secret").inner_text()
    page.reload()
    assert secret not in page.content()
    assert secrets.decrypt(Webhook.objects.get().secret) == secret


def test_a_kind_without_a_usual_address_says_what_to_type(page, live_server, superuser):
    log_in(page, live_server.url, "superuser", then="/admin/steward/provider/add/")
    kind, address = page.get_by_label("Kind"), page.get_by_label("Address")
    for name, example in {
        "azure": "RESOURCE.openai.azure.com",
        "azure_entra": "RESOURCE.openai.azure.com",
        "bedrock": "bedrock-runtime.REGION",
        "bedrock_iam": "bedrock-runtime.REGION",
        "vertex": "projects/PROJECT/locations",
    }.items():
        kind.select_option(name)
        expect(address).to_have_accessible_description(re.compile(f"{example}.*Put in"))
        assert address.input_value() == ""

    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#id_base_url_error")).to_contain_text("projects/PROJECT")
    expect(page.locator("#address-hint")).to_contain_text("Google Cloud project")
    assert_accessible(page, "#content")
    kind.select_option("anthropic_messages")
    expect(page.locator("#address-hint")).to_be_empty()
    assert address.input_value() == "https://api.anthropic.com/v1"
