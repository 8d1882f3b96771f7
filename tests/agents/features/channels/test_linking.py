import pytest
from django.test import Client
from django.utils import timezone

from agents.features.channels.models import Sender
from agents.models import Approval, Conversation, Run
from agents.testing import ScriptedModel, call
from tests.agents.features.channels.kit import address_in, whatsapp
from tests.agents.storefront.conftest import heard, work
from tests.support.agent_kit import make_agent

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


def asker(shop):
    with ScriptedModel("Hello.") as model:
        shop.say("Hi")
    return Run.objects.latest("created_at").user, heard(model.requests[0])


@pytest.fixture
def mailer(shop, sent, add_tool):
    @add_tool(effect="external", sensitive=["pin"], visitors=True)
    def pay(note: str, pin: str = ""):
        sent.append(note)

    shop.channel.agent = make_agent("mail", "pay", name="mailer", audience="visitors").name
    shop.channel.save()


def test_a_sender_links_by_confirming_on_the_site_and_keeps_the_conversation(shop, owner, outsider):
    with ScriptedModel(call("offer_login"), "Please log in."):
        address = address_in(shop.say("My orders?")[1])
    browser = Client(enforce_csrf_checks=True)
    assert "/accounts/login/" in browser.get(address).url

    browser.force_login(owner)
    page = browser.get(address)
    assert ("1555" in page.text, "&lt;b&gt;Ana" in page.text) == (True, True)
    assert (browser.post(address).status_code, Sender.objects.get().user) == (403, None)
    assert (
        "Unlink"
        in browser.post(address, {"csrfmiddlewaretoken": page.context["csrf_token"]}, follow=True).text
    )

    assert "linked to the account owner" in shop.settle()[0]
    shop.client.force_login(outsider)
    assert shop.client.post(address).status_code == 410
    user, history = asker(shop)
    assert (user, "My orders?" in history, Conversation.objects.get().user) == (owner, True, owner)


@whatsapp
def test_an_address_expires_and_a_newer_one_ends_it(shop, owner):
    old, new = (address_in(shop.say("/link")[0]) for _ in range(2))
    shop.client.force_login(owner)
    assert [shop.client.get(each).status_code for each in (old, new)] == [410, 200]

    Sender.objects.update(link_expires_at=timezone.now())
    assert (shop.client.post(new).status_code, Sender.objects.get().user) == (410, None)


@whatsapp
@pytest.mark.parametrize("how", ["command", "page", "deactivated", "deleted"])
def test_without_the_link_a_sender_has_nothing_of_the_account(shop, owner, how):
    shop.link(owner)
    shop.deliver(shop.vendor.write("Secret question"))
    shop.vendor.troubles.append(shop.vendor.too_fast())
    with ScriptedModel("Secret answer"):
        assert shop.settle() == []

    if how == "command":
        shop.say("/unlink")
    elif how == "page":
        shop.client.post("/channels/", {"unlink": Sender.objects.get().pk})
    elif how == "deleted":
        owner.delete()
    else:
        type(owner).objects.update(is_active=False)
    shop.settle()

    user, history = asker(shop)
    assert (user, "Secret" in history + " ".join(shop.vendor.texts())) == (None, False)


@whatsapp
def test_nobody_unlinks_or_sees_anothers_chat(shop, owner, outsider):
    shop.link(owner)
    shop.client.force_login(outsider)

    page = shop.client.post("/channels/", {"unlink": Sender.objects.get().pk}, follow=True)

    assert ("1555" in page.text, Sender.objects.get().user) == (False, owner)


def test_only_its_sender_can_press_a_button_and_only_once(shop, owner, mailer, sent):
    shop.link(owner)
    with ScriptedModel(call("mail", to="ana@example.com\nTo: nobody"), "Sent."):
        [card] = shop.say("Mail me")
        buttons = shop.vendor.sent[-1].buttons
        assert "To: ana@example.com\n    To: nobody" in card

        for forged, who in [(buttons["Approve"], "1666"), ("yes 1", "1555"), ("?", "1555")]:
            assert "no longer works" in shop.take(shop.vendor.press(forged, who))[0]
        assert sent == []
        assert shop.take(shop.vendor.press(buttons["Approve"])) == ["Mail: Done", "Sent."]

    assert "no longer works" in shop.take(shop.vendor.press(buttons["Reject"]))[0]
    assert (len(sent), Approval.objects.get().decided_by, shop.vendor.refusals) == (1, owner, [])


@pytest.mark.parametrize("arguments", [{"note": "word " * 900}, {"note": "Rent", "pin": "4711"}])
def test_what_does_not_fit_or_is_secret_is_confirmed_on_the_site(shop, owner, mailer, sent, arguments):
    with ScriptedModel(call("pay", arguments), "Paid."):
        [text] = shop.say("Pay")
        assert (shop.vendor.sent[-1].buttons, "4711" in text) == ({}, False)
        assert "no longer works" in shop.take(shop.vendor.press(f"yes {Approval.objects.get().pk}"))[0]

        shop.client.force_login(owner)
        shop.client.post(shop.client.post(address_in(text)).url, {"decision": "approve"})
        work()

    assert (shop.settle()[-2:], len(sent)) == (["Pay: Done", "Paid."], 1)


def test_the_request_to_connect_an_account_brings_its_link(shop, owner, sign_in):
    shop.channel.agent = make_agent("crm_whoami", name="crm", audience="visitors").name
    shop.channel.site_url = "https://shop.example"
    shop.channel.save()
    asker(shop)
    Sender.objects.update(user=owner)
    Conversation.objects.all().delete()
    with ScriptedModel(call("crm_whoami"), "Please connect."):
        told = shop.say("Who am I?")
    assert f"ask again. https://shop.example/connections/{sign_in.pk}/" in told[0]
