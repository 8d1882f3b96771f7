import pytest
from django.urls import reverse

from tests.host.admin import AccountAdmin
from tests.support.browser import assert_accessible, log_in
from tests.tools.sources.django_models.ledger import ACCOUNTS, allow
from tools.models.model_sources import ModelSource

ADD = "admin:steward_tools_modelsource_add"
CHANGE = "admin:steward_tools_modelsource_change"
POSTED = ACCOUNTS | {"approval": "user", "page_size": 20, "untrusted": "on", "active": "on"}


def test_only_a_superuser_adds_changes_or_deletes_a_source(client, staff):
    source = ModelSource.objects.create(**ACCOUNTS)
    client.force_login(allow(staff, "add_modelsource", "change_modelsource", "delete_modelsource"))
    delete = reverse("admin:steward_tools_modelsource_delete", args=[source.pk])
    assert client.post(delete, {"post": "yes"}).status_code == 403
    assert client.get(reverse(ADD)).status_code == 403
    assert client.post(f"{reverse(ADD)}?model=host.Account", POSTED).status_code == 403
    assert client.post(reverse(CHANGE, args=[source.pk]), POSTED).status_code == 403
    assert "holder__email" in client.get(reverse(CHANGE, args=[source.pk])).text


def test_closed_models_and_fields_are_not_offered(client, superuser):
    client.force_login(superuser)
    page = client.get(reverse(ADD), {"model": "sessions.Session"}).text
    assert "Select a valid choice" in page
    assert 'value="host.Account"' in page
    assert 'value="auth.Permission"' not in page
    page = client.get(reverse(ADD), {"model": "host.Account"}).text
    assert 'value="holder__email"' in page
    assert 'value="holder__password"' not in page


def test_the_form_refuses_what_the_publisher_cannot_read(client, books, superuser, monkeypatch):
    monkeypatch.setattr(AccountAdmin, "get_queryset", lambda self, _: self.model.objects.none())
    client.force_login(superuser)
    assert "cannot publish them" in client.post(f"{reverse(ADD)}?model=host.Account", POSTED).text
    assert not ModelSource.objects.exists()


def test_a_source_whose_model_is_gone_says_so(client, superuser):
    source = ModelSource.objects.create(**ACCOUNTS | {"model": "host.Gone"})
    client.force_login(superuser)
    assert "does not exist" in client.get(reverse("admin:steward_tools_modelsource_changelist")).text
    assert "does not exist" in client.post(reverse(CHANGE, args=[source.pk]), POSTED).text


@pytest.mark.django_db(transaction=True)
@pytest.mark.needs_chromium
def test_an_administrator_builds_a_source_from_lists(live_server, page, superuser):
    log_in(page, live_server.url, "superuser", then=reverse(ADD))
    page.locator("#id_model").select_option(label="Host › Entries")
    page.get_by_role("button", name="Continue").click()
    page.get_by_label("Name:").fill("entries")
    page.get_by_label("their own rows").check()
    page.get_by_label("Owner:").select_option(label="account › holder")
    page.get_by_label("Search: filter").check()
    page.locator("#id_readable_fields").get_by_label("Title").check()
    page.get_by_label("Topic › Name").check()
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_text("Choose which topics people may see.").wait_for()
    assert_accessible(page, "#content-main")
    page.get_by_label("Topics: all of them").check()
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_text("search_entries").wait_for()
    source = ModelSource.objects.get()
    assert (source.model, source.readable_fields) == ("host.Entry", ["title", "topic__name"])
    assert source.untrusted
