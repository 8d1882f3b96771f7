"""The agent `helper` on a channel named `shop`, whose vendor is a local server."""

import pytest

from tests.agents.features.channels.kit import Shop
from tests.agents.storefront.conftest import helper  # noqa: F401
from tests.support.agent_kit import add_tool, configure, sent  # noqa: F401
from tests.support.messengers import TelegramServer, WhatsAppServer

SERVERS = {"whatsapp": WhatsAppServer, "telegram": TelegramServer}


@pytest.fixture(params=SERVERS)
def shop(request, helper, client, allow_loopback, monkeypatch):  # noqa: F811
    """To have one kind, parametrize it indirectly."""
    monkeypatch.setattr("agents.features.channels.telegram.vendor.Telegram.pause_seconds", 0)
    monkeypatch.setattr("agents.services.runs.starting.dispatch", lambda run_id: None)  # the tests drive runs
    with SERVERS[request.param]() as vendor:
        yield Shop(vendor, client)
