"""Both real clients against real processes: uvicorn on PostgreSQL with a Celery worker, and gunicorn."""

import contextlib
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.agents.interop.clients import Mcp, complete, openai_client, text_of
from tests.support.model_server import ModelServer, call, hold, say
from tests.support.services import wait_until
from tests.support.site import ROOT, Site

pytestmark = pytest.mark.slow

CONFIGURATION = """
version: 1
providers: [{name: local, kind: compatible, base_url: "%s"}]
presets: [{key: test, provider: local, model: test-model, active: true}]
agents: [{name: helper, audience: users, allowed_tools: [calculate, unlock_door]}]
published_tools: [{tool: calculate, audience: users}]
"""
POOL_SIZE = 3


class GunicornSite(Site):
    def _launch(self):
        options = ["--bind", f"127.0.0.1:{self.port}", "--threads", "16", "--pythonpath", str(ROOT)]
        command = [
            sys.executable,
            "-m",
            "gunicorn",
            "--no-control-socket",
            "--preload",
            *options,
            "project.wsgi",
        ]
        return self._spawn(command, env=self.env)


@pytest.fixture(
    scope="module",
    params=[pytest.param("uvicorn", marks=[pytest.mark.needs_redis, pytest.mark.needs_postgres]), "gunicorn"],
)
def site(request):
    if request.param == "gunicorn":
        site = GunicornSite()
    else:
        redis, postgres = map(request.getfixturevalue, ["redis_server", "postgres_server"])
        site = Site(redis=redis, postgres=postgres, env={"STEWARD_DATABASE_CONNECTIONS": str(POOL_SIZE)})
    with contextlib.closing(site), ModelServer() as site.model:
        file = site.directory / "site.yaml"
        file.write_text(CONFIGURATION % site.model.url)
        site.manage("steward", "import", file)
        if request.param == "uvicorn":
            site.start_worker()
        site.secret = site.key("ann")
        site.start().client().get("/healthz", timeout=None)  # gunicorn listens before the site has loaded
        yield site


@pytest.fixture(autouse=True)
def _fresh_script(site):
    site.model.reset()


def test_the_openai_sdk_gets_answers_streams_and_approvals(site):
    sdk, slow = openai_client(site.url, site.secret), hold(say("One two three."), after=1)
    site.model.script("Hi.", slow, call("unlock_door", door="front", pin="1"), "Open.")

    assert "helper" in [model.id for model in sdk.models.list()]
    assert complete(sdk).choices[0].message.content == "Hi."
    stream = complete(sdk, stream=True)
    assert text_of([next(stream), next(stream)]) == "One"
    slow.release()
    assert text_of(stream) == " two three."
    _page, approve, result = re.findall(r"http://\S+", text_of(complete(sdk, stream=True)))
    sdk.post(approve, cast_to=object)
    assert wait_until(lambda: sdk.get(result, cast_to=object)["answer"]) == "Open."


@pytest.mark.parametrize(("mode", "path"), [("auto", "/mcp/"), ("legacy", "/mcp")])
def test_the_mcp_client_calls_agents_and_tools(site, mode, path):
    mcp = Mcp(site.url + path, site.secret, mode)
    site.model.script("Hi.")

    assert {"ask_helper", "calculate", "list_agents", "get_run"} <= mcp.tools().keys()
    assert mcp.call("ask_helper", message="Hello").content[0].text == "Hi."
    assert "0.3" in mcp.call("calculate", operation="add", a=0.1, b=0.2).content[0].text


def test_more_callers_can_wait_than_the_database_has_connections(site):
    sdk, mcp = openai_client(site.url, site.secret), Mcp(f"{site.url}/mcp/", site.secret)
    ways = [
        lambda: complete(sdk).choices[0].message.content,
        lambda: text_of(complete(sdk, stream=True)),
        lambda: mcp.call("ask_helper", message="Hello").content[0].text,
    ] * POOL_SIZE
    held = [hold(say("Done.")) for _ in ways]
    site.model.script(*held)

    with ThreadPoolExecutor(len(ways)) as pool:
        answers = [pool.submit(way) for way in ways]
        assert all(turn.reached.wait(20) for turn in held)
        assert sdk.models.retrieve("helper").id == "helper"
        for turn in held:
            turn.release()

    assert [answer.result() for answer in answers] == ["Done."] * len(ways)
