import re
from io import StringIO

from django.core.management import call_command

import agents
from agents.models import Agent, Preset, Provider
from examples.shop.models import Order, Product
from tools import registry, secrets
from tools.models.http_sources import HttpSource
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
    assert (Product.objects.count(), Order.objects.count(), Agent.objects.count()) == (5, 5, 3)


def test_every_tool_of_the_agents_exists_but_whatsapp_is_off(shop):
    named = {name for agent in Agent.objects.all() for name in agent.allowed_tools}
    assert named - registry.all_tools().keys() == {"send_whatsapp"}


def test_whatsapp_once_configured_sends_the_cloud_apis_shape(shop, web_server, allow_loopback):
    address = f"{web_server.url}/123/messages"
    HttpSource.objects.update(active=True, url=address, secret=secrets.encrypt("access"))
    web_server.answer({"messages": [{"id": "wamid.1"}], "contacts": []})
    args = {"phone": "+15555550100", "message": "Ready"}
    assert call_tool("send_whatsapp", args, user=shop.customer1)["status"] == "error"
    assert "wamid.1" in str(call_tool("send_whatsapp", args, user=shop.manager)["result"])
    [sent] = web_server.received
    assert sent.headers["Authorization"] == "Bearer access"
    assert sent.json() == {
        "messaging_product": "whatsapp",
        "to": "+15555550100",
        "type": "text",
        "text": {"body": "Ready"},
    }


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
