import pytest

from agents.engine.worker import chores
from agents.features.triggers import watched
from examples.shop.models import Ticket
from tests.support.agent_kit import add_agent, add_tool, configure, grant, make_agent, sent  # noqa: F401


@pytest.fixture(autouse=True)
def _alone(monkeypatch):
    monkeypatch.setattr(chores, "_chores", [])  # another test may have made this process a worker
    yield
    watched._list.reset()


@pytest.fixture
def bot(db, django_user_model):
    """A user who may view and change tickets, and an agent `sorter` for them."""
    make_agent(name="sorter")
    user = django_user_model.objects.create_user("bot", "bot@example.com")
    return grant(user, "shop.view_ticket", "shop.change_ticket")


@pytest.fixture
def new_ticket(owner):
    def create(subject="Late", **fields):
        return Ticket.objects.create(customer=owner, subject=subject, **{"message": "Where is it?", **fields})

    return create
