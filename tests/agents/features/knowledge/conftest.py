import pytest

from agents.features.knowledge.sources import watching
from tests.agents.features.knowledge.kit import DELIVERY, RETURNS, Embedder, index, make_base, write
from tests.support.agent_kit import _shared_server, add_agent, add_tool, configure, sent, server  # noqa: F401


@pytest.fixture
def base(transactional_db):
    """Transactional, since indexing runs on threads."""
    yield make_base()
    watching.RowSource.objects.all().delete()  # so that saves in other tests are not watched


@pytest.fixture
def policies(base):
    write(base, "returns", RETURNS, title="Returns", url="https://shop.example/returns")
    write(base, "delivery", DELIVERY, title="Delivery")
    index()
    return base


@pytest.fixture
def embedder():
    with Embedder() as running:
        yield running
