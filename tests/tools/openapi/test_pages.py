import json

import pytest
from django.contrib.auth.models import Permission

from tests.support.browser import assert_accessible, log_in, save_twice
from tools import secrets
from tools.models import HttpSource

PAGE = "/admin/steward_tools/httpsource/openapi/"


def test_only_a_superuser_imports(client, staff):
    staff.user_permissions.set(Permission.objects.all())
    client.force_login(staff)
    assert client.post(PAGE, {"name": "depot"}).status_code == 403
    assert PAGE not in client.get("/admin/steward_tools/httpsource/").text


def test_mistakes_are_shown_and_lose_nothing(boss, depot, web_server, allow_loopback):
    given = {"name": "depot", "address": web_server.url}
    assert "either a file or an address" in boss.post(PAGE, {"name": "depot"}).text
    assert "not an OpenAPI document" in boss.post(PAGE, given).text
    web_server.answer(depot)
    chosen = {"api": boss.post(PAGE, given).context["packed"], "operation": "1", "secret_0": "hush"}
    refused = boss.post(PAGE, chosen).text
    assert ('value="1" checked' in refused, "secret_0_kept" in refused, "hush" in refused) == (
        True,
        True,
        False,
    )
    assert "Say who may use the new tools" in refused
    assert "has expired" in boss.post(PAGE, chosen | {"api": "forged"}, follow=True).text
    assert not HttpSource.objects.exists()


@pytest.mark.needs_chromium
@pytest.mark.django_db(transaction=True)
def test_ticking_and_importing_again(page, live_server, superuser, depot):
    def give():
        page.get_by_role("link", name="Import from OpenAPI").click()
        page.get_by_label("Name").fill("depot")
        file = {"name": "api.json", "mimeType": "application/json", "buffer": json.dumps(depot).encode()}
        page.get_by_label("File").set_input_files(file)
        page.get_by_role("button", name="Continue").click()

    depot["paths"]["/orders"]["head"] = {"summary": "<img src=x onerror=alert(1)>"}
    log_in(page, live_server.url, "superuser", then="/admin/steward_tools/httpsource/")
    give()
    page.get_by_text("<img src=x").wait_for()
    assert_accessible(page, "#content")
    page.get_by_label("Filter the operations").fill("/orders")
    page.get_by_role("button", name="Tick those shown", exact=True).click()
    page.get_by_label("Who may use it").select_option("staff")
    page.get_by_label("Secret for key").fill("hush")
    save_twice(page, "Import")
    saved = {row.name: secrets.decrypt(row.secret) for row in HttpSource.objects.all()}
    assert saved == {"depot__listOrders": "hush", "depot__saveOrder": "hush"}

    page.get_by_role("link", name="depot__listOrders").click()
    page.get_by_role("button", name="Save", exact=True).click()  # which must not count as an edit
    depot["paths"]["/orders"]["get"]["parameters"][0]["schema"]["enum"] = ["DK"]
    give()
    page.get_by_text("query parameter country changed (schema).").wait_for()
    assert page.locator("[name=operation]:checked").count() == 2
    page.get_by_role("button", name="Import", exact=True).click()  # with no audience, since nothing is new
    page.locator(".messagelist").get_by_text("1 changed").wait_for()
