import pytest

from agents.models import Run
from agents.services.runs.control import cancel_all
from tests.agents.interop.clients import Mcp, key_of, openai_client
from tests.support.agent_kit import (  # noqa: F401
    _shared_server,
    add_agent,
    add_tool,
    configure,
    make_agent,
    sent,
    server,
)


@pytest.fixture
def helper(live_server, server, sent):  # noqa: F811
    tools = ["calculate", "note", "mail", "open_vault"]
    yield make_agent(*tools, system_prompt="Be kind.", description="Helps with sums.")
    cancel_all(Run.objects.all())


@pytest.fixture
def sdk(live_server, helper, owner):
    with openai_client(live_server.url, key_of(owner)) as client:
        yield client


@pytest.fixture
def mcp(live_server, helper, owner):
    return Mcp(f"{live_server.url}/mcp/", key_of(owner))
