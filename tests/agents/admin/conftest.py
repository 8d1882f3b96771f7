import pytest

from tests.support.agent_kit import _shared_server, add_agent, add_tool, configure, grant, sent, server
from tests.support.model_server import ModelServer

__all__ = ["_shared_server", "add_agent", "add_tool", "configure", "sent", "server"]


@pytest.fixture(scope="module")
def model():
    """The model server of a module's own `Site`."""
    with ModelServer() as running:
        yield running


@pytest.fixture
def reader(client, staff):
    """A client of someone who reads the log, and may do nothing else."""
    client.force_login(grant(staff, "steward.view_run"))
    return client


@pytest.fixture
def paid(add_tool):
    """Adds `pay`, which needs staff and has a sensitive `pin`; gives the amounts paid."""
    amounts = []

    @add_tool(effect="external", approval="staff", sensitive=["pin"])
    def pay(amount: int, pin: str, memo: str = ""):
        amounts.append(amount)
        return "paid"

    return amounts
