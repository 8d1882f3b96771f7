import pytest

from tests.support.agent_kit import add_agent, add_tool, configure, grant
from tools.models import HttpSource

__all__ = ["add_agent", "add_tool", "configure"]


@pytest.fixture
def http_tool(db, web_server, allow_loopback):
    """Adds an HTTP tool that the user confirms. It posts to the path of its first name."""

    def add(name, **fields):
        values = {"description": "Pays.", "method": "POST", "audience": "users"} | fields
        source = HttpSource.objects.create(name=name, url=f"{web_server.url}/{name}", **values)
        source.parameters.create(name="pin", place="body", sensitive=True, required=False)
        return source

    return add


@pytest.fixture
def manager(teammate):
    return grant(teammate, "steward.decide_approval")
