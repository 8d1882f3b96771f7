"""Connecting an account: the notice that asks for it, and the pages."""

import json
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from agents.engine import drive
from agents.models import Approval
from agents.testing import ScriptedModel, call
from tests.agents.api.conftest import with_key
from tests.support.agent_kit import make_agent, results
from tests.support.signin_fixtures import agree, connect
from tools.models import HttpSource, SignIn
from tools.signin.models import Account, PendingConnection

pytestmark = pytest.mark.postgres


@pytest.fixture
def model(sign_in):
    make_agent("crm_whoami", "crm_notify")
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def browser_of_owner(client, owner):
    client.force_login(owner)
    return client


def test_the_notice_comes_before_any_approval_and_the_model_gets_no_link(model, sign_in, client, owner):
    api = with_key(owner)
    model.script(call("crm_notify"), call("crm_whoami"), "Please connect.")
    run = api.ask()
    assert run["notices"] == [
        {
            "code": "account_required",
            "message": "Connect your Acme <CRM> account, and then ask again.",
            "url": f"/connections/{sign_in.pk}/",
        }
    ]
    assert (run["status"], Approval.objects.count()) == ("succeeded", 0)
    assert "/connections" not in json.dumps(model.requests[-1].messages)

    connect(client, owner, sign_in)
    model.script(call("crm_whoami"), "Done.")
    assert api.ask()["notices"] == []
    assert results(model.requests[-1])[0]["result"]["user"] == "owner@crm"


@pytest.mark.parametrize("disconnects", [False, True])
def test_an_approved_call_uses_the_askers_account_if_it_is_still_there(
    model, sign_in, client, owner, superuser, crm_api, disconnects
):
    HttpSource.objects.update(approval="staff")
    connect(Client(), superuser, sign_in)
    connect(client, owner, sign_in)
    api = with_key(owner)
    model.script(call("crm_notify"), "Done.")
    run = api.ask()
    if disconnects:
        client.post(f"/connections/{sign_in.pk}/", {"disconnect": ""})
    with_key(superuser, "all").call("POST", f"approvals/{run['approvals'][0]['id']}/approve/", {})
    drive(run["id"])
    if disconnects:
        assert [each["code"] for each in api.read(f"runs/{run['id']}/")["notices"]] == ["account_required"]
        assert crm_api.received == []
    else:
        assert results(model.requests[-1])[0]["result"]["user"] == "owner@crm"


def test_an_answer_counts_once_and_only_for_who_began(sign_in, authority, browser_of_owner, outsider):
    back, other = agree(browser_of_owner, sign_in, "owner@crm"), Client()
    assert other.get(back)["Location"].startswith("/accounts/login/")
    other.force_login(outsider)
    assert other.get(back).status_code == 400
    assert browser_of_owner.get(back)["Location"] == f"/connections/{sign_in.pk}/"
    assert browser_of_owner.get(back).status_code == 400
    assert authority.grants() == ["authorization_code"]
    assert Account.objects.get().user.username == "owner"


def test_an_answer_is_refused_late_at_another_address_or_after_a_change(sign_in, authority, boss):
    SignIn.objects.create(name="other", flow=sign_in.flow, url=sign_in.url)
    back = agree(boss, sign_in, "me")
    assert boss.get(back.replace("/crm/", "/other/")).status_code == 400
    assert boss.get("/connections/crm/callback/?state=%00&code=x").status_code == 400
    PendingConnection.objects.update(created_at=timezone.now() - timedelta(minutes=16))
    assert boss.get(back).status_code == 400
    back = agree(boss, sign_in, "me")
    sign_in.scopes = "offline_access"
    sign_in.save()
    assert boss.get(back).status_code == 400
    assert authority.grants() == []


def test_a_user_who_declines_or_meets_a_fault_is_told(sign_in, authority, browser_of_owner):
    declined = browser_of_owner.get(agree(browser_of_owner, sign_in, "me") + "&error=access_denied")
    assert "Access was not granted" in declined.text
    back = agree(browser_of_owner, sign_in, "me")
    authority.store.clients.clear()
    failed = browser_of_owner.get(back).text
    assert "could not be connected" in failed
    assert "invalid_client" not in failed
    assert not Account.objects.exists()


def test_two_attempts_leave_one_account(sign_in, browser_of_owner):
    for back in [agree(browser_of_owner, sign_in, "me") for _ in range(2)]:
        assert browser_of_owner.get(back).status_code == 302
    assert Account.objects.count() == 1


def test_disconnecting_revokes_ones_own_tokens(sign_in, authority, client, owner, teammate):
    connect(client, teammate, sign_in)
    connect(client, owner, sign_in)
    assert 'href="/connections/"' in client.get("/").text
    for _ in range(2):
        page = client.post(f"/connections/{sign_in.pk}/", {"disconnect": ""}, follow=True).text
        assert "Not connected" in page
        assert "Acme &lt;CRM&gt;" in page
    left = [*authority.store.access.values(), *authority.store.refresh.values()]
    assert ([grant.user for grant in left], Account.objects.get().user) == (["teammate@crm"] * 2, teammate)

    authority.answer("", 503)
    client.force_login(teammate)
    assert "could not be told" in client.post(f"/connections/{sign_in.pk}/", {"disconnect": ""}).text
    assert not Account.objects.exists()


def test_a_sign_in_is_seen_by_its_audience_and_by_who_has_connected(sign_in, client, owner, outsider):
    connect(client, owner, sign_in)
    HttpSource.objects.update(audience="staff")
    assert "Disconnect" in client.get("/connections/").text
    client.force_login(outsider)
    assert "Acme" not in client.get("/connections/").text
    assert client.post(f"/connections/{sign_in.pk}/").status_code == 404


def test_another_site_cannot_press_the_buttons(sign_in, owner):
    client = Client(enforce_csrf_checks=True)
    client.force_login(owner)
    assert client.post(f"/connections/{sign_in.pk}/").status_code == 403
