"""One person's backlog on real Celery workers."""

import sys
import threading

import pytest

from tests.support.model_server import ModelServer, hold
from tests.support.probe_site import ProbeSite
from tests.support.services import wait_until

pytestmark = [pytest.mark.needs_redis, pytest.mark.needs_postgres]


@pytest.mark.parametrize("pool", ["threads", "processes"])
def test_a_backlog_takes_most_of_a_worker_and_holds_up_nobody_else(pool, redis_server, postgres_server):
    go = threading.Event()
    with ModelServer() as model, ProbeSite(model, redis=redis_server, postgres=postgres_server) as site:
        model.respond = lambda body: hold(until=go) if body["messages"][0]["content"] == "Slow" else "Here."
        command = [sys.executable, "-m", "celery", "-A", "project", "worker", "-P", pool, "-c", "4"]
        site.workers.append(site._spawn(command, "celery", env=site.env | {"PYTHONPATH": ":".join(sys.path)}))
        other = site.client(site.key("other"))
        site.ready_workers(1)
        try:
            backlog = [site.ask("Slow") for _ in range(20)]
            wait_until(lambda: len(model.requests) >= 3)
            quick = other.post("/api/v1/runs/", json={"agent": "probe", "message": "Quick", "wait": 20})
            assert (quick.json()["answer"], len(model.requests)) == ("Here.", 4)
        finally:
            go.set()
        assert {site.wait(run)["status"] for run in backlog} == {"succeeded"}
