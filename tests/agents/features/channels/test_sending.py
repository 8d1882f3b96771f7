from datetime import timedelta

import pytest
from django.utils import timezone

from agents.features.channels import sending, typing_sign
from agents.features.channels.models import Channel, ChannelMessage, ChannelUpdate, Sender
from agents.features.handover import staff as handovers
from agents.features.handover import taking
from agents.features.handover.models import Handover
from agents.models import Agent, Conversation, Run
from agents.retention.purging import purge
from agents.services.access import Actor
from agents.testing import ScriptedModel, call, decide
from tests.agents.features.channels.kit import attempt_all, handling, telegram, whatsapp
from tests.agents.features.knowledge.kit import index, make_base, write
from tests.support.messengers import Refusal

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

LONG = "\n\n".join(f"{word} " * 500 for word in ("first", "second", "third"))


def fates():
    return list(ChannelMessage.objects.order_by("pk").values_list("fate", flat=True))


@pytest.fixture
def reply(shop, superuser):
    """Staff have the conversation."""
    shop.say("/person")
    handovers.claim(Actor(superuser), Handover.objects.get())
    shop.settle()
    return lambda text: handovers.reply(Actor(superuser), Handover.objects.get(), text)


def test_a_429_keeps_the_order_and_is_retried_when_the_vendor_says(shop):
    shop.vendor.troubles += [None, shop.vendor.too_fast()]
    with ScriptedModel(LONG):
        assert [text[:5] for text in shop.say("Hi")] == ["first"]
    waiting = ChannelMessage.objects.filter(status="pending").earliest("pk")
    least = {"telegram": 1, "whatsapp": 4}[shop.channel.kind]
    assert timedelta(seconds=least) <= waiting.due_at - waiting.attempted_at < timedelta(seconds=least + 3)

    assert [text[:5] for text in shop.settle()] == ["secon", "third"]


@pytest.mark.parametrize("how", ["gateway", "worker"])
def test_what_may_have_been_sent_is_not_sent_again_and_the_rest_follows(shop, boss, reply, how):
    reply("One"), reply("Two")
    if how == "gateway":
        shop.vendor.troubles.append(Refusal(504, "<html>"))
    else:
        ChannelMessage.objects.filter(text__contains="One").update(fate="sending")

    assert [text[-3:] for text in shop.settle() + shop.settle()] == ["Two"]
    assert "A reply by staff: It may not have been sent" in boss.get("/admin/steward/handover/").text


def test_staffs_replies_and_the_outcome_of_their_approval_arrive(shop, owner, superuser):
    shop.link(owner)
    with ScriptedModel(call("refund", order="A-1"), "Sorry."):
        assert shop.say("Refund") == ["Refund: Waiting for staff to approve"]
        decide(Run.objects.get(), superuser, approve=False)
    assert shop.settle() == ["Refund: Rejected", "Sorry."]

    shop.say("/person")
    handovers.reply(Actor(superuser), Handover.objects.get(), "Hi <i>there</i>")
    assert shop.say("Thanks")[-1].endswith("\nHi <i>there</i>")
    assert Conversation.objects.get().messages.latest("offset").content == "Thanks"


@pytest.mark.django_db(transaction=True)
def test_citations_become_links(shop):
    write(make_base(audience="visitors"), "a", "Hoodies go back free.", title="Returns", url="/help/returns/")
    index()
    Agent.objects.update(knowledge=["policies"])

    with ScriptedModel(call("search_knowledge", query="hoodies"), "For free [1]."):
        shop.say("Returns?")

    assert "http://testserver/help/returns/" in shop.vendor.received[-1].body.decode()
    assert shop.vendor.texts()[-1].startswith("For free [1].\n\n[1] Returns")


@whatsapp
def test_a_failure_that_is_reported_later_shows_in_the_log_and_on_the_dashboard(shop, boss):
    with ScriptedModel("Hello."):
        shop.say("Hi")

    shop.take(shop.vendor.report(shop.vendor.sent[0], "failed", 131026))

    assert "WhatsApp 131026" in boss.get(f"/admin/steward/run/{Run.objects.get().pk}/change/").text
    assert "1 message did not reach a customer" in boss.get("/admin/steward/").text
    listed = boss.get("/admin/steward/channelmessage/?trouble=1").text
    assert ("Not delivered<br>WhatsApp 131026" in listed, "Hello." in listed) == (True, False)
    assert boss.get("/admin/steward/channelmessage/?text__startswith=H").status_code == 400


@whatsapp
@pytest.mark.parametrize("when", ["at once", "later"])
@pytest.mark.parametrize("template", ["", "news"])
def test_outside_the_24_hours_the_template_goes_or_staff_are_told(shop, boss, reply, when, template):
    Channel.objects.update(template=template)
    shop.vendor.is_late, shop.vendor.sent = when == "at once", []
    reply("One"), reply("Two")
    shop.settle()
    for message in [each for each in shop.vendor.sent if not each.template]:
        shop.take(shop.vendor.report(message, "failed", 131047))
    shop.settle()

    assert [each.template for each in shop.vendor.sent if each.template] == [template] * bool(template)
    page = boss.get(f"/admin/steward/handover/{Handover.objects.get().pk}/change/").text
    assert page.count("Held until the customer writes" if template else "Not delivered") == 2
    assert ("more than 24 hours ago" in page, "Writes on WhatsApp as +1555" in page) == (True, True)

    shop.vendor.is_late = False
    assert [text[-3:] for text in shop.say("Yes?")] == ["One", "Two"] * bool(template)


@telegram
def test_the_token_stays_out_of_results_and_logs_and_a_blocked_bot_gives_up(shop, reply, caplog):
    caplog.set_level("DEBUG")
    shop.vendor.troubles.append(shop.vendor.refusal(f"Forbidden: bot {shop.vendor.token} was blocked", 403))
    reply("One")
    shop.settle()

    message = ChannelMessage.objects.latest("pk")
    assert (message.fate, "was blocked" in message.result) == ("failed", True)
    assert shop.vendor.token not in message.result + caplog.text


@telegram
@pytest.mark.django_db(transaction=True)
def test_the_sign_of_typing_is_renewed_only_while_the_agent_works(shop):
    shop.deliver(shop.vendor.write("Hi"))
    attempt_all(handling.queue, shop.channel)

    for status in ("running", "succeeded"):
        Run.objects.update(status=status)
        Sender.objects.update(typing_due_at=timezone.now())
        typing_sign.renew()

    assert (shop.vendor.typing, Sender.objects.get().typing_due_at) == ([1555, 1555], None)
    assert sending.queue.claim(shop.channel.pk) is None


@whatsapp
def test_a_deleted_conversation_takes_its_messages_and_retention_the_rest(shop):
    with ScriptedModel("Hello."):
        shop.say("Hi"), shop.say("/help")
    Conversation.objects.all().delete()
    assert len(fates()) == 1

    long_ago = timezone.now() - timedelta(days=31)
    for model in (ChannelMessage, ChannelUpdate):
        model.objects.update(created_at=long_ago)
    Sender.objects.update(heard_at=long_ago)
    purge()

    assert [model.objects.count() for model in (ChannelMessage, ChannelUpdate, Sender)] == [0, 0, 0]


@whatsapp
@pytest.mark.parametrize(
    ("how", "warning"),
    [
        ("unlinked", "Replies no longer go"),
        ("deactivated", "Replies no longer go"),
        ("deleted", "Replies no longer go"),
        ("off", "The channel shop is switched off"),
    ],
)
def test_staff_are_told_when_their_replies_cannot_reach_the_messenger(
    shop, boss, owner, superuser, reply, how, warning
):
    shop.link(owner)
    shop.say("Anyone?")
    boss.force_login(superuser)
    inbox = "/admin/steward/handover/"
    page = f"{inbox}{Handover.objects.get().pk}/change/"
    assert boss.get(page).context["lines"][-1]["text"].startswith("Writes on WhatsApp")
    assert warning not in boss.get(inbox).text

    if how == "unlinked":
        shop.say("/unlink")
    elif how == "deactivated":
        type(owner).objects.filter(pk=owner.pk).update(is_active=False)
    elif how == "deleted":
        Channel.objects.all().delete()
    else:
        Channel.objects.update(active=False)
    reply("Hello")

    assert (shop.settle(), warning in boss.get(inbox).text) == ([], True)
    assert (warning in boss.get(page).text, "Writes on" in boss.get(page).text) == (True, False)


@whatsapp
def test_a_sender_for_whom_nobody_comes_is_shown_the_way_back_to_the_agent(shop):
    shop.say("/person")
    taking.tell(Handover.objects.get(), "overdue", taking.Held.OVERDUE)

    assert shop.settle() == ["Nobody is available right now.\n\n/new – start a new conversation"]
    assert shop.say("/new")[0] == "You are talking to the agent again."
