import hmac
import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from agents.features.channels import Vendor, handling, sending, troubles
from agents.features.channels.models import Channel
from agents.testing import ScriptedModel
from agents.transfer.exporting import export_configuration
from agents.transfer.importing import import_configuration
from tests.agents.features.channels.kit import Shop, address_in, telegram, whatsapp
from tests.support.agent_kit import grant
from tests.support.browser import assert_accessible, log_in
from tests.support.messengers import WhatsAppServer
from tests.support.services import wait_until
from tests.test_docs import examples

pytestmark = pytest.mark.django_db

PAGES = "/admin/steward/channel/"


@pytest.fixture
def save(shop, boss, django_capture_on_commit_callbacks):
    def post(**changes):
        row = Channel.objects.get()
        form = {name: getattr(row, name) for name in ("name", "agent", "account", "base_url", "site_url")}
        with django_capture_on_commit_callbacks(execute=True):
            reply = boss.post(f"{PAGES}{row.pk}/change/", form | {"active": "on", "_test": "1"} | changes)
        if reply.status_code == 200:
            return str(reply.context["errors"])
        return " ".join(str(each) for each in reply.wsgi_request._messages)

    return post


@whatsapp
def test_testing_whatsapp_explains_what_is_wrong(shop, save):
    fine = "The token works, for the number +1 555 0100. Nothing has come from the vendor yet"
    assert fine in save(site_url="https://shop.example.com", template="we_have_news")
    assert "only to a public https address" in save(site_url="http://localhost:8000")
    assert "the template's name" in save(template="We have news!")
    assert "switched off" in save(active="")
    assert "not a phone number" in save(account="+1 555 0100")
    assert "It is not the phone number" in save(account="15550100")
    assert "Invalid token. The access token is wrong" in save(account="1001", new_token="old")
    assert "Enter it again" in save(base_url=f"{shop.vendor.url}/v28.0")


@telegram
def test_saving_points_telegram_here_or_makes_way_for_polling(shop, save):
    assert "An HTTPS URL must be provided" in save(site_url="http://localhost:8000")
    assert "Telegram delivers to this site." in save(site_url="https://shop.example.com/")
    assert shop.vendor.webhook == "https://shop.example.com/channels/shop/"
    assert ("Workers fetch" in save(polls="on"), shop.vendor.webhook) == (True, "")
    assert "Copy it again from BotFather" in save(new_token="1:wrong")


def test_two_channels_for_one_bot_or_number_are_reported(shop):
    def is_reported(**changes):
        entry = {"name": "twin", "agent": "helper", **shop.vendor.settings, **changes}
        import_configuration(json.dumps({"channels": [entry]}).encode())
        return any("twin has the same" in each.text for each in troubles.findings(shop.channel))

    other = {"account": "1002"} if shop.channel.account else {"token": "43:other"}
    assert (is_reported(), is_reported(active=False), is_reported(**other)) == (True, False, False)


@whatsapp
def test_only_the_form_loads_its_script(shop, boss):
    pages = [f"{PAGES}{each}" for each in ("add/", "", f"{shop.channel.pk}/delete/")]
    assert ["channel-form.js" in boss.get(each).text for each in pages] == [True, False, False]


def test_secrets_are_not_exported_shown_or_sent_to_another_address(shop, boss):
    exported = export_configuration()
    page = boss.get(f"{PAGES}{shop.channel.pk}/change/").text
    assert not any(each in exported + page for each in (shop.vendor.token, shop.vendor.secret))
    assert import_configuration(exported.encode()) == []

    [cleared] = import_configuration(exported.replace(shop.vendor.url, "https://elsewhere.example").encode())[
        1:
    ]
    assert "Cleared the token" in cleared
    assert [each.text for each in troubles.check()] == ["shop: These secrets are missing: token."]


@whatsapp
def test_only_a_superuser_sees_a_channel_and_can_delete_it_with_its_messages(shop, client, staff, superuser):
    shop.say("/help")
    client.force_login(grant(staff, "steward.view_run"))
    assert [client.get(each).status_code for each in (PAGES, "/admin/steward/channelmessage/")] == [403, 200]

    client.force_login(superuser)
    client.post(f"{PAGES}{shop.channel.pk}/delete/", {"post": "yes"})
    assert not Channel.objects.exists()


def test_the_manuals_third_channel_carries_a_conversation(
    helper, client, web_server, allow_loopback, monkeypatch
):
    monkeypatch.setattr(Vendor, "known", dict(Vendor.known))
    monkeypatch.setattr(Channel._meta.get_field("kind"), "choices", [("parrot", "Parrot")])
    code = next(each for each in examples(Path("docs/channels.md")) if "(Vendor)" in each)
    exec(code, {})
    assert len(code.splitlines()) <= 55
    web_server.settings = {"kind": "parrot", "token": "key", "secret": "shared", "base_url": web_server.url}
    web_server.sent = []
    web_server.answer({"id": "m1"})
    shop = Shop(web_server, client)

    def deliver(*events):
        body = json.dumps({"events": events}).encode()
        return shop.take((body, {"X-Parrot-Signature": hmac.digest(b"shared", body, "sha256").hex()}))

    with ScriptedModel("**Hello** there"):
        deliver({"type": "message", "id": "1", "user": "ana", "time": 5, "text": "Hi"})
    deliver({"type": "failure", "id": "m1", "reason": "Blocked"})

    assert web_server.received[0].json() == {"to": "ana", "text": "[b]Hello[/b] there", "buttons": []}
    assert (shop.channel.messages.get().result, shop.deliver((b"{}", {})).status_code) == ("Blocked", 403)


@pytest.mark.django_db(transaction=True)
@pytest.mark.needs_chromium
def test_a_channel_is_added_and_an_account_linked_in_the_browser(
    page, live_server, superuser, helper, allow_loopback, client
):
    log_in(page, live_server.url, "superuser", then=f"{PAGES}add/")

    def work():
        for thread in [*handling.queue.start_due(), *sending.queue.start_due()]:
            thread.join()

    with WhatsAppServer() as vendor:
        page.get_by_label("Name:").fill("shop")
        page.get_by_label("Kind:").select_option("Telegram")
        expect(page.get_by_label("Account:")).to_be_hidden()
        page.get_by_label("Kind:").select_option("WhatsApp")
        page.get_by_label("Agent:").select_option("helper")
        page.get_by_label("Account:").fill(vendor.account)
        page.get_by_label("Token:", exact=True).fill(vendor.token)
        page.get_by_label("Secret:").fill(vendor.secret)
        page.get_by_label("Address of the vendor's API:").fill(vendor.settings["base_url"])
        page.get_by_role("button", name="Save and test connection").click()
        expect(page.locator(".messagelist")).to_contain_text("The token works")

        address, token = page.locator(".steward-secret code").all_inner_texts()
        assert (
            page.request.get(f"{address}?hub.mode=subscribe&hub.verify_token={token}&hub.challenge=7").text()
            == "7"
        )
        body, headers = vendor.write("/link")
        page.request.post(address, data=body, headers=headers)
        page.goto(address_in(wait_until(lambda: work() or vendor.texts())[0]))
        assert_accessible(page)
        page.get_by_role("button", name="Link it").click()
        page.get_by_role("button", name="Unlink").click()
        expect(page.get_by_text("No chat is linked")).to_be_visible()
        wait_until(lambda: work() or len(vendor.texts()) == 3)
