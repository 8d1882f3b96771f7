import pytest

from tests.agents.chat.driving import ChatModel
from tests.support.agent_kit import _shared_server, add_agent, add_tool, configure, server  # noqa: F401


@pytest.fixture(scope="module")
def chat_model():
    with ChatModel() as running:
        yield running


@pytest.fixture
def model(chat_model):
    yield chat_model
    refusals = chat_model.refusals
    chat_model.reset()
    assert refusals == []
