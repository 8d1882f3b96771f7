import shutil

import pytest

from tests.installation.environment import Environment
from tests.support.model_server import ModelServer
from tests.support.site import ROOT


@pytest.fixture(scope="session")
def environment(tmp_path_factory, missing_service):
    uv = next(ROOT.glob(".uv_cache/uv-*/bin/uv"), None) or shutil.which("uv")
    if not uv:
        missing_service("uv is not installed")
    return Environment(uv, tmp_path_factory.mktemp("installation"))


@pytest.fixture(scope="session")
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def model(model_server):
    model_server.reset()
    return model_server
