import pytest

from agents.providers.client import pool
from tests.support.model_server import ModelServer


@pytest.fixture(scope="package")
def shared_server():
    with ModelServer() as running:
        yield running


@pytest.fixture
def server(shared_server):
    shared_server.reset()
    return shared_server


@pytest.fixture
def fresh_client(monkeypatch):
    """A client that is built anew, from the test's environment."""
    monkeypatch.setattr(pool, "_seats", by_process := {})
    yield
    for seats in by_process.values():
        for client in seats.clients:
            client.close()
