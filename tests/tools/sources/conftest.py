import pytest

from tools.models import HttpParameter, HttpSource


@pytest.fixture
def make(web_server):
    """Saves an HTTP tool that calls `web_server`."""

    def make(path="/", *parameters, **fields):
        defaults = {"name": "api", "description": "Calls it.", "method": "GET", "audience": "anyone"}
        source = HttpSource(**{**defaults, "url": web_server.url + path, **fields})
        source.full_clean()
        source.save()
        for values in parameters:
            parameter = HttpParameter(source=source, **values)
            parameter.full_clean()
            parameter.save()
        return next(tool for tool in HttpSource.load_tools() if tool.name == source.name)

    return make
