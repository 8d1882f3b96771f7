"""Test suites and webhooks on real workers, one of which is killed."""

import json
import signal

import pytest
import standardwebhooks

from tests.support.model_server import ModelServer, hold
from tests.support.probe_site import ProbeSite
from tests.support.services import end_process, wait_until

pytestmark = [pytest.mark.needs_redis, pytest.mark.needs_postgres]

SECRET = "whsec_" + "A" * 32
SETTINGS = json.dumps({"HTTP_ALLOWED_HOSTS": ["127.0.0.1"]})


@pytest.fixture(scope="module")
def shared(redis_server, postgres_server):
    services = {"redis": redis_server, "postgres": postgres_server}
    with (
        ModelServer() as model,
        ProbeSite(model, lease=6, env={"STEWARD_SETTINGS": SETTINGS}, **services) as site,
    ):
        site.model = model
        yield site


@pytest.fixture
def site(shared):
    shared.model.reset()
    shared.ready_workers(2)
    return shared


def configure(site, **sections):
    site.manage("steward", "import", "-", input=json.dumps(sections))


def test_a_suite_outlives_its_worker_and_scores_each_case_once(site):
    cases = [{"agent": "assistant", "name": name, "message": name, "contains": ["Done"]} for name in "abc"]
    configure(site, tests=cases)
    held = hold()
    site.model.script("Done.", held, "Done.", "No.")
    site.shell("""
        from agents.features.evals import suites
        from agents.services.access import Actor
        suites.start(Actor(None), suites.Plan(agent="assistant", parallel=1))
    """)
    assert held.reached.wait(60)
    [(run,)] = site.sql("SELECT run_id FROM steward_evalresult WHERE status = 'running'")
    end_process(site.holder(run), signal.SIGKILL)
    wait_until(lambda: site.sql("SELECT 1 FROM steward_evalrun WHERE finished_at IS NOT NULL"), 90)
    results = site.sql("SELECT status FROM steward_evalresult ORDER BY id")
    assert results == [("passed",), ("passed",), ("failed",)]
    assert [request["messages"][-1]["content"] for request in site.model.requests] == list("abbc")


def test_workers_deliver_a_signed_event_and_retry_it_under_the_same_id(site, web_server):
    configure(site, webhooks=[{"name": "crm", "url": web_server.url, "secret": SECRET}])
    web_server.behave = lambda handler: handler.send(status=503 if len(web_server.received) == 1 else 200)
    site.model.script("Done.")
    run = site.ask("Hello")
    wait_until(lambda: site.sql("SELECT 1 FROM steward_webhookdelivery WHERE status = 'delivered'"), 90)
    refused, accepted = web_server.received
    event = standardwebhooks.Webhook(SECRET).verify(accepted.body, dict(accepted.headers))
    assert (event["type"], event["data"]["run"]) == ("run.succeeded", run)
    assert (refused.headers["webhook-id"], refused.body) == (accepted.headers["webhook-id"], accepted.body)
