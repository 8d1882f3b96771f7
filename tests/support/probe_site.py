"""The standalone site with the probe app, and the means to count what its tools did."""

import json
import sqlite3
from contextlib import closing

import psycopg

from tests.support.services import wait_until
from tests.support.site import Site

ENDED = ("succeeded", "failed", "cancelled")


class ProbeSite(Site):
    def __init__(self, model, *, lease=30, env=None, **services):
        model_env = {"OPENAI_BASE_URL": model.url, "OPENAI_MODEL": "test-model"}
        env = {**model_env, "STEWARD_LEASE_SECONDS": str(lease), **(env or {})}
        super().__init__(apps=("benchmarks.probe",), env=env, **services)
        self.api = self.client(self.key("customer"))

    def ask(self, message, agent="probe", **fields):
        reply = self.api.post("/api/v1/runs/", json={"agent": agent, "message": message, **fields})
        assert reply.status_code == 201, reply.text
        return reply.json()["id"]

    def run(self, run_id):
        return self.api.get(f"/api/v1/runs/{run_id}/").json()

    def wait(self, run_id, statuses=ENDED, timeout=90):
        wait_until(lambda: self.run(run_id).get("status") in statuses, timeout, f"a status in {statuses}")
        return self.run(run_id)

    def steps(self, run_id):
        steps = self.api.get(f"/api/v1/runs/{run_id}/steps/").json()["results"]
        return [(step["kind"], step["status"]) for step in steps]

    def sql(self, query):
        url = self.env.get("DATABASE_URL")
        with closing(psycopg.connect(url) if url else sqlite3.connect(self.home / "db.sqlite3")) as database:
            return database.execute(query).fetchall()

    def bookings(self):
        return [marker for (marker,) in self.sql("SELECT marker FROM probe_booking")]

    def traces(self):
        """Each as (kind, marker, time)."""
        path = self.home / "traces"
        lines = path.read_text().splitlines() if path.exists() else []
        return [(kind, marker, float(at)) for kind, marker, at in map(str.split, lines)]

    def kinds(self, marker):
        return [kind for kind, traced, _ in self.traces() if traced == marker]

    def release(self, marker):
        (self.home / f"release-{marker}").touch()

    def live_workers(self):
        return [worker for worker in self.workers if worker.poll() is None]

    def ready_workers(self, count, *arguments):
        """Have this many workers alive, and wait until all of them have reported in."""
        for _ in range(count - len(self.live_workers())):
            self.start_worker(*arguments)

        def reported():
            pids = {int(name.split(":")[-2]) for (name,) in self.sql("SELECT name FROM steward_worker")}
            return pids >= {worker.pid for worker in self.live_workers()}

        wait_until(reported, 90, "the workers")

    def holder(self, run_id):
        """The worker process that has this run."""
        [(name,)] = self.sql(f"SELECT worker FROM steward_run WHERE id = '{run_id}'")
        return next(worker for worker in self.workers if worker.pid == int(name.split(":")[-2]))

    def events(self, run_id, last_id=None):
        """Each as (id, type, data), while the stream lasts."""
        headers = {"Last-Event-ID": last_id} if last_id else {}
        with self.api.stream("GET", f"/api/v1/runs/{run_id}/events/", headers=headers) as reply:
            fields = {}
            for line in reply.iter_lines():
                name, _, value = line.partition(": ")
                fields[name] = value
                if not line and "event" in fields:
                    yield fields["id"], fields.pop("event"), json.loads(fields["data"])
