import re
from datetime import timedelta
from io import StringIO

from django.core.management import call_command
from django.utils import timezone

import agents
from agents.features.channels.models import Channel
from agents.models import Agent, Preset, Provider
from examples.shop.models import Order, Product
from tools import registry
from tools.testing import call_tool


def test_the_printed_passwords_work_and_only_the_manager_may_approve(shop, client):
    logins = re.findall(r"Log in as (\S+) with the password (\S+)", shop.output)
    assert [client.login(username=name, password=password) for name, password in logins] == [True] * 3
    assert shop.manager.has_perms(["steward.decide_approval", "shop.refund_order"])
    assert not shop.manager.is_superuser
    assert not shop.customer1.get_all_permissions()


def test_the_password_can_come_from_the_environment(db, client, monkeypatch):
    monkeypatch.setenv("DJANGO_SUPERUSER_PASSWORD", "chosen-here")
    output = StringIO()
    call_command("shop_demo", stdout=output)
    assert "chosen-here" not in output.getvalue()
    assert client.login(username="manager", password="chosen-here")


def test_running_it_again_changes_nothing(shop):
    Agent.objects.filter(name="shop_assistant").update(system_prompt="Edited.")
    output = StringIO()
    call_command("shop_demo", stdout=output)
    assert "password" not in output.getvalue()
    assert Agent.objects.get(name="shop_assistant").system_prompt == "Edited."
    assert (Product.objects.count(), Order.objects.count(), Agent.objects.count()) == (5, 5, 4)


def test_every_tool_of_the_agents_exists(shop):
    named = {name for agent in Agent.objects.all() for name in agent.allowed_tools}
    assert named - registry.all_tools().keys() == set()


def test_a_whatsapp_text_is_called_queued_and_refused_where_it_cannot_go(shop):
    channel = Channel.objects.create(name="whatsapp", kind="whatsapp", agent="shop_assistant")
    sender = channel.senders.create(key="US.1", address="15555550100")

    def send(phone, user=shop.manager):
        return call_tool("send_whatsapp", {"phone": phone, "message": "Ready"}, user=user)

    assert send("+1 555 555 0100")["result"]["state"] == "queued"
    assert send("+15555550100", shop.customer1)["status"] == "error"
    assert "Nobody with this address" in send("+15555550199")["message"]
    channel.senders.update(heard_at=timezone.now() - timedelta(hours=25))
    assert "too long ago" in send("+15555550100")["message"]
    assert [message.text for message in sender.messages.all()] == ["Ready"]


def test_the_printed_tool_calls_work_with_the_demo_provider(shop):
    assert "demo provider" not in shop.output
    Preset.objects.create(
        key="demo", provider=Provider.objects.create(name="demo", kind="demo"), model="rules"
    )
    output = StringIO()
    call_command("shop_demo", stdout=output)
    *asked, report = re.findall(r"^  (\w+ \{.*)$", output.getvalue(), re.MULTILINE)

    stock, own, refund, foreign = [agents.run("shop_assistant", text, user=shop.customer1) for text in asked]

    assert '"in_stock": 3' in stock.answer
    assert "PKG-1002-77" in own.answer
    assert refund.status == "waiting"
    assert "no order with this number" in foreign.answer
    assert '"orders": 5' in agents.run("shop_analyst", report, user=shop.manager).answer
