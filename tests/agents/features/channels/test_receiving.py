import json

import pytest

from agents.features.channels import receiving
from agents.features.channels.models import Channel, ChannelUpdate
from agents.models import Agent, Conversation, Run
from agents.testing import ScriptedModel, call, fail
from tests.agents.features.channels.kit import telegram, whatsapp
from tests.agents.storefront.conftest import heard

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


def echo(request):
    return f"Re: {request.messages[-1]['content'].split()[0]}"


def test_doubled_and_reordered_deliveries_are_answered_once_and_in_order(shop):
    first, second = shop.vendor.write("One"), shop.vendor.write("Two")
    assert [shop.deliver(each).status_code for each in (second, first, second)] == [200] * 3
    assert not Run.objects.exists()

    with ScriptedModel(echo, echo):
        assert shop.settle() == ["Re: One", "Re: Two"]
        assert shop.take(first) == []

    assert (Conversation.objects.get().user, Run.objects.first().via) == (None, "channel")
    assert (bool(shop.vendor.typing), shop.vendor.refusals) == (True, [])
    assert list(ChannelUpdate.objects.values_list("content", flat=True)) == [None, None]


def test_only_a_genuine_delivery_is_stored_and_one_that_cannot_be_read_is_not_asked_for_again(shop):
    body, headers = shop.vendor.write("Hi")
    forged = {name: value[:-1] + "é" for name, value in headers.items()}

    assert [shop.deliver((body, each)).status_code for each in ({}, forged)] == [403, 403]
    assert "wrong signature" in Channel.objects.get().problem
    assert shop.deliver((b" " * 4_200_000, headers)).status_code == 413
    assert shop.take(shop.vendor.signed(messages=[1], message=1)) == []
    assert "could not be read" in Channel.objects.get().problem

    Channel.objects.update(active=False)
    assert (shop.deliver((body, headers)).status_code, ChannelUpdate.objects.count()) == (404, 0)


@whatsapp
def test_the_handshake_and_the_signature_of_the_raw_body(shop):
    def shake(token):
        query = {"hub.mode": "subscribe", "hub.verify_token": token, "hub.challenge": "<i>42"}
        return shop.client.get("/channels/shop/", query)

    assert (shake("let-me-in").text, shake("let-me-in")["Content-Type"][:10]) == ("<i>42", "text/plain")
    assert shake("").status_code == 403
    body, headers = shop.vendor.write("Hi")
    assert shop.deliver((body.replace(b": ", b":"), headers)).status_code == 403


@whatsapp
def test_statuses_reactions_and_other_numbers_start_no_run_and_a_hidden_number_is_answered(shop):
    with ScriptedModel("Hello."):
        assert shop.say("Hi", who="US.77") == ["Hello."]
    assert shop.vendor.sent[0].to == "US.77"

    assert shop.take(shop.vendor.report(shop.vendor.sent[0], "read")) == []
    assert shop.take(shop.vendor.message("reaction", {"emoji": "👍"})) == []
    shop.vendor.account = "2002"
    assert (shop.say("Hi"), Run.objects.count(), shop.channel.messages.get().fate) == ([], 1, "arrived")


@telegram
def test_a_group_is_not_answered_and_a_sender_is_spoken_to_in_their_language(shop):
    assert shop.say("Hi", chat="group") == []
    assert "nueva" in shop.say("/new", language="es")[0]


def test_a_file_becomes_an_attachment_once_the_sender_may_attach(shop, owner):
    shop.vendor.files |= {
        "list.txt": b"Two hoodies.",
        "big.bmp": b"BM" * 1_500_000,
        "junk.pdf": b"%PDF-1.4 nothing",
    }
    assert "Log in to attach files.\nTo link your account" in shop.take(shop.vendor.attach("list.txt"))[0]
    shop.link(owner)

    with ScriptedModel("Got it.") as model:
        assert shop.take(shop.vendor.attach("list.txt", "My order"))[-1] == "Got it."

    assert ("My order" in heard(model.requests[0]), "Two hoodies" in heard(model.requests[0])) == (True, True)
    assert "junk.pdf" in shop.take(shop.vendor.attach("junk.pdf"))[0]
    assert (
        "big.bmp" in shop.take(shop.vendor.attach("big.bmp"))[0]
    )  # fetched, though larger than a tool's reply
    assert "could not fetch" in shop.take(shop.vendor.attach("gone.txt"))[0]
    assert "but not this" in shop.take(shop.vendor.speak())[0]
    assert (shop.settle(), owner.steward_attachments.count()) == ([], 1)


def test_a_sender_has_a_visitors_limits_and_hears_of_them_once(shop, configure):
    configure(MAX_VISITOR_MESSAGES_PER_HOUR=2, MAX_VISITOR_MESSAGE_CHARS=10)
    with ScriptedModel(echo, echo):
        replies = [shop.say(text) for text in ("Far too long a text", "One", "Two", "Three", "/help")]
        assert shop.say("Hi", who="1666") == ["Re: Hi"]

    assert [len(each) for each in replies] == [1, 1, 1, 0, 0]
    assert ("too long" in replies[0][0], "more than a visitor" in replies[2][0]) == (True, True)
    assert "To link your account" in shop.say("/link")[0]


def test_a_failed_run_and_a_missing_agent_are_not_met_with_silence(shop):
    with ScriptedModel(fail("refused")):
        assert "declined" in shop.say("Hi")[0]
    Agent.objects.update(audience="users")
    assert shop.say("Hi")[0].startswith("To link your account")
    Agent.objects.all().delete()
    assert shop.say("Hi") == ["This chat is not available at the moment."]


def test_a_message_that_breaks_its_handling_does_not_hold_up_the_next(shop, monkeypatch):
    monkeypatch.setattr("agents.features.channels.commands.COMMANDS", {"/new": lambda *_: 1 / 0})
    shop.deliver(shop.vendor.write("/new"))
    shop.deliver(shop.vendor.write("Next"))

    with ScriptedModel(echo):
        replies = [shop.settle() for _ in range(4)]

    assert replies == [
        [],
        [],
        [],
        ["Something went wrong with your message. Please send it again.", "Re: Next"],
    ]


def test_commands_greet_begin_anew_and_fetch_a_person(shop):
    assert "/person" in shop.say("/start promo")[0]
    with ScriptedModel(echo, echo, call("hand_over", reason="Asked")) as model:
        shop.say("One"), shop.say("/new"), shop.say("Two")
        assert shop.say("Help") == ["You are being passed to a person."]
    assert "One" not in heard(model.requests[1])

    assert shop.say("/person") == ["Waiting for a person. You can go on writing."]
    assert shop.say("/new")[0] == "You are talking to the agent again."
    assert shop.say("/person") == ["You are being passed to a person."]


@telegram
@pytest.mark.django_db(transaction=True)
def test_polling_confirms_only_what_is_stored_and_says_when_a_webhook_is_in_the_way(shop):
    def poll():
        for thread in receiving.start_polling():
            thread.join()

    Channel.objects.update(polls=True)
    updates = [shop.vendor.write("/new"), shop.vendor.signed(edited_message={})]
    shop.vendor.waiting = [json.loads(body) for body, _headers in updates]
    poll()
    assert (shop.vendor.waiting, len(shop.settle())) == ([], 1)

    shop.vendor.webhook = "https://elsewhere.example/"
    poll()
    assert "Save the channel to take it over" in Channel.objects.get().problem
    assert receiving.start_polling() == []


@whatsapp
def test_a_message_without_its_file_or_sender_does_not_cost_the_rest_of_the_delivery(shop):
    messages = [
        {"id": "wamid.1", "type": "text", "text": {"body": "/help"}},
        {"id": "wamid.2", "from": "1555", "type": "image", "errors": [{"code": 131052}]},
        {"id": "wamid.3", "from": "1666", "type": "text", "text": {"body": "/new"}},
    ]

    shop.take(shop.vendor.signed(messages=messages))

    assert sorted((each.to, each.text[:9]) for each in shop.vendor.sent) == [
        ("1555", "I can rea"),
        ("1666", "Your next"),
    ]
