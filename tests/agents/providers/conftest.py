import pytest

from tests.support.model_server import ModelServer


@pytest.fixture(scope="package")
def shared_server():
    with ModelServer() as running:
        yield running


@pytest.fixture
def server(shared_server):
    shared_server.reset()
    return shared_server
