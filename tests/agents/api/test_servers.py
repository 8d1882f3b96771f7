"""The API under real servers: the standalone site on uvicorn, and a demanding host project on gunicorn."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.agents.api.conftest import parse_events, site_variables
from tests.support.model_server import call, hold, say
from tests.support.site import ROOT, Site

pytestmark = pytest.mark.slow


class Host(Site):
    def _launch(self):
        self.env["DJANGO_SETTINGS_MODULE"] = "tests.agents.api.host.settings"
        self.secret = self.shell("""
            from django.contrib.auth.models import User
            from agents.services import access
            from agents.services.access import keys
            from agents.services.site import setup
            setup.prepare_site()
            user = User.objects.create_user("someone")
            print(keys.create_key(access.Actor(user), user)[1])
        """)
        self.api = f"{self.url}/ai/api/v1"
        options = [
            f"--bind=127.0.0.1:{self.port}",
            "--threads=4",
            "--graceful-timeout=2",
            f"--pythonpath={ROOT}",
        ]
        return self._spawn([sys.executable, "-m", "gunicorn", *options, "project.wsgi"], env=self.env)


@pytest.fixture(scope="module")
def host(shared_model_server):
    with Host(env=site_variables(shared_model_server)) as host:
        yield host


@pytest.fixture(params=["site", "host"], ids=["uvicorn", "gunicorn"])
def server(request):
    return request.getfixturevalue(request.param)


def start(server, headers=None, **fields):
    body = {"agent": "assistant", "message": "Hello", **fields}
    reply = server.client(server.secret).post(f"{server.api}/runs/", json=body, headers=headers)
    assert reply.status_code == 201, reply.text
    return reply.json()


def read_until(chunks, wanted):
    text = ""
    while wanted not in text or not text.endswith("\n\n"):
        text += next(chunks)
    return parse_events(text)


def test_a_sum_takes_two_tool_calls_and_one_request(server, model_server):
    model_server.script(
        call("calculate", operation="multiply", a=2_450_000, b=0.15),
        call("calculate", operation="add", a=367_500, b=350_000),
        lambda body: say(body["messages"][-1]["content"]),
    )
    run = start(server, message="What is 15% of 2,450,000, plus 350,000?", wait=60)
    assert run["status"] == "succeeded"
    assert "367500 + 350000 = 717500" in run["answer"]


def test_text_arrives_while_the_model_is_still_writing_and_resumes(server, model_server):
    held = hold(say("one two three"), after=1)
    model_server.script(held)
    address, client = f"{server.api}/runs/{start(server)['id']}/events/", server.client(server.secret)
    with client.stream("GET", address, headers={"Accept-Encoding": "gzip"}) as reply:
        assert reply.headers["Content-Type"].startswith("text/event-stream")
        assert reply.headers["X-Accel-Buffering"] == "no"
        before = read_until(reply.iter_text(), "event: text")
    held.release()
    after = parse_events(client.get(address, headers={"Last-Event-ID": before[-1][0]}).text)
    assert "".join(data["text"] for _, kind, data in before + after if kind == "text") == "one two three"
    assert after[-1][2]["status"] == "succeeded"
    assert client.get(address, headers={"Last-Event-ID": after[-1][0]}).status_code == 204


def test_listeners_that_leave_give_their_threads_back(host, model_server):
    held = hold(say("one two"), after=1)
    model_server.script(held)
    run, client = start(host), host.client(host.secret)
    for _ in range(5):  # one more than it has threads
        with client.stream("GET", f"{host.api}/runs/{run['id']}/events/", timeout=10) as reply:
            read_until(reply.iter_text(), "event: text")
    assert client.post(f"{host.api}/runs/{run['id']}/cancel/").json()["status"] == "cancelled"


def test_more_listeners_than_any_pool_has_threads_are_all_served(site, model_server):
    held = hold(say("one two"), after=1)
    model_server.script(held)
    address, client = f"{site.api}/runs/{start(site)['id']}/events/", site.client(site.secret)
    with ExitStack() as stack:
        streams = [stack.enter_context(client.stream("GET", address)).iter_text() for _ in range(80)]
        assert client.get("/healthz").json() == {"status": "ok", "database": True, "worker": True}
        held.release()
        assert [parse_events("".join(stream))[-1][2]["answer"] for stream in streams] == ["one two"] * 80


def test_simultaneous_requests_with_one_idempotency_key_make_one_run(server, model_server):
    model_server.respond = lambda body: say("Once.")
    together = threading.Barrier(4)

    def send(_):
        together.wait()
        return start(server, {"Idempotency-Key": "together"}, wait=60)

    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(send, range(4)))
    assert len({(run["id"], run["answer"]) for run in runs}) == len(model_server.requests) == 1


def test_a_hosts_policies_stop_at_its_own_views(host):
    nobody, client = host.client(), host.client(host.secret)
    assert client.get("/orders/").status_code == 418
    assert nobody.get("/ai/healthz").status_code == 200
    assert nobody.get(f"{host.api}/runs/").json()["error"]["code"] == "not_authenticated"
    assert nobody.get(f"{host.api}/other/").json()["error"]["code"] == "not_found"
    assert "/ai/api/v1/schema/" in nobody.get(f"{host.api}/docs/").text
    for _ in range(2):
        client.post(f"{host.api}/conversations/", json={"agent": "assistant"})
    assert client.get(f"{host.api}/conversations/?limit=1").json()["next"].startswith(host.api)


def test_neither_schema_is_touched_by_the_other(host, site):
    before = host.client().get("/schema/").json()
    ours = host.client().get(f"{host.api}/schema/").json()
    assert ours == site.client().get(f"{site.api}/schema/").json() | {"servers": [{"url": "/ai"}]}
    assert host.client().get("/schema/").json() == before
    assert (before["info"]["title"], before["x-host"]) == ("The host's API", True)
    assert list(before["paths"]) == ["/hosted/orders/"]
    assert "Warning" not in host.logs()
