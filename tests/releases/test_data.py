"""Data keeps opening: what each release wrote is restored, migrated, read and resumed."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from standardwebhooks import Webhook

from tests.releases.site import RECORDED_AT, RELEASES, WEBHOOK_SECRET, DeskSite, can_run_again, ended, read
from tests.support.services import wait_until

# In one process, because each takes a while to start. The last part imports into an empty site.
CONFIGURE = """
import io, json
from django.apps import apps
from django.core.management import call_command
from agents.services import versions
from agents.services.access import Actor

def steward(*arguments):
    call_command("steward", *arguments, stdout=(output := io.StringIO()))
    return output.getvalue()

call_command("migrate", verbosity=0)
seen = {"migrated": steward("export"), "import": steward("import", "export.yaml")}
seen["imported"] = steward("export")
versions.publish_draft(Actor(None), apps.get_model("steward.Agent").objects.get(name="helper"))
seen["draft"] = steward("export")
versions.restore(Actor(None), versions.get_version("helper", 1))
seen["version"] = steward("export")
call_command("flush", interactive=False)
apps.get_model("auth.User").objects.create_superuser("admin")  # whom the triggers run as
seen["empty"] = steward("export")
steward("import", "export.yaml")
print(json.dumps({**seen, "filled": steward("export")}))
"""


def restored(folder, postgres):
    """The site an hour after its recording."""
    with DeskSite(now=RECORDED_AT + timedelta(hours=1), postgres=postgres) as site:
        site.recorded = site.restore(folder)
        yield site


def differences(old, new, path=""):
    """Where `new` has changed or lost something. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            yield from (
                differences(old[key], new[key], f"{path}.{key}") if key in new else [f"{path}.{key} is lost"]
            )
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif (type(old), old) != (type(new), new):
        yield f"{path} was {old!r}, and is {new!r}"


def approve(site, agent, approver):
    """Returns the run once it has ended, and how many requests the model got meanwhile."""
    run_id, requests = site.recorded["waiting"][agent], len(site.model.requests)
    [approval] = read(site.clients["ana"], f"/api/v1/runs/{run_id}/")["approvals"]
    path = f"/api/v1/approvals/{approval['id']}/approve/"
    assert site.clients[approver].post(path).status_code == 200
    assert site.clients[approver].post(path).status_code == 409
    run = ended(site.clients["ana"], run_id)
    assert run["status"] == "succeeded", run["error"]
    assert event(site, "run.succeeded", run=run_id)["usage"] == run["usage"]
    return run, len(site.model.requests) - requests


def event(site, kind, **data):
    def delivered():
        sent = (request.json() for request in site.events().values())
        return [
            each["data"] for each in sent if each["type"] == kind and data.items() <= each["data"].items()
        ]

    [found] = wait_until(delivered, what=f"the event {kind}")
    return found


class Restored:
    """A subclass is given a `release` and, by one of the next two classes, a database."""

    @pytest.fixture(scope="class")
    @classmethod
    def site(cls, release, server):
        """The tests share it, so what it answers is read before any of them changes something."""
        folder = release / cls.database
        for site in restored(folder, server):
            site.start()  # `steward serve` migrates first
            site.clients = {name: site.client(key) for name, key in site.recorded["keys"].items()}
            site.clients["browser"] = browser = site.log_in("admin")
            lines = map(json.loads, (folder / "answers.jsonl").read_text().splitlines())
            site.answers = [(f"{who} {path}", old, read(site.clients[who], path)) for who, path, old in lines]
            site.can_run_again = {run: can_run_again(browser, run) for run in site.recorded["can_run_again"]}
            yield site


class OnSqlite:
    database = "sqlite"

    @pytest.fixture(scope="class")
    @classmethod
    def server(cls):
        return None


@pytest.mark.needs_postgres
class OnPostgresql:
    database = "postgresql"

    @pytest.fixture(scope="class")
    @classmethod
    def server(cls, postgres_server):
        return postgres_server


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name, scope="class")
class Upgrade(Restored):
    @pytest.fixture
    def unmigrated(self, release, server):
        yield from restored(release / self.database, server)

    def test_it_reads_as_it_did(self, site):
        assert [each for path, old, new in site.answers for each in differences(old, new, path)] == []

    def test_titles_judges_and_direct_calls_stay_apart_from_the_runs_of_agents(self, site):
        assert site.can_run_again == site.recorded["can_run_again"]

    def test_the_admin_shows_the_test_run(self, site):
        page = read(site.clients["browser"], "/admin/steward/evalrun/1/change/")
        assert "About “Add 40 and 2”" in page
        assert "It gives the sum." in page

    def test_the_upload_downloads(self, site):
        upload = site.recorded["upload"]
        assert site.clients["ana"].get(f"/api/v1/uploads/{upload['id']}/").content == upload["text"].encode()

    def test_the_conversation_goes_on_with_its_history_and_its_file(self, site):
        body = {
            "agent": "helper",
            "message": "More",
            "conversation": site.recorded["conversation"],
            "wait": 60,
        }
        assert site.clients["ana"].post("/api/v1/runs/", json=body).json()["status"] == "succeeded"
        sent = site.model.requests[-1]["messages"]
        roles = ["system", "user", "assistant", "user", "assistant", "tool", "assistant", "user"]
        assert [message["role"] for message in sent] == roles
        assert site.recorded["upload"]["text"].strip() in sent[1]["content"]
        assert "40 + 2 = 42" in sent[5]["content"]

    def test_a_repeated_request_gets_the_same_run(self, site):
        requests = len(site.model.requests)
        for earlier in site.recorded["repeatable"]:
            assert [
                *differences(earlier["reply"], site.clients["ana"].post(**earlier["request"]).json())
            ] == []
        assert len(site.model.requests) == requests

    def test_pending_deliveries_arrive_signed_with_the_stored_secret(self, site):
        pending = site.recorded["deliveries"]
        wait_until(lambda: pending.keys() <= site.events().keys(), what="the pending deliveries")
        for key, payload in pending.items():
            request = site.events()[key]
            assert [*differences(payload, request.json())] == []
            sent_at = datetime.fromtimestamp(int(request.headers["webhook-timestamp"]), UTC)
            signature = Webhook(WEBHOOK_SECRET).sign(key, sent_at, request.body.decode())
            assert request.headers["webhook-signature"] == signature

    def test_the_waiting_tool_runs_once_and_the_budget_counts_on(self, site):
        earlier = site.actions()
        run, requests = approve(site, "cashier", "ana")
        assert (site.actions(), requests) == ([*earlier, "pay 25 for A-1"], 1)
        assert run["answer"] == "About “Settle A-1”: all is well ✅"

        # One of the earlier calls was a child's, which a count made anew from the daily totals would miss.
        assert event(site, "budget.reached", target="cashier")["spent"]["tokens"] == 75
        refused = site.clients["ana"].post(
            "/api/v1/runs/", json={"agent": "cashier", "message": "Hi", "wait": 60}
        )
        assert refused.json()["error"]["code"] == "budget_exceeded"

    def test_the_waiting_code_agent_takes_only_its_remaining_steps(self, site):
        earlier = site.actions()
        run, requests = approve(site, "shipper", "admin")
        assert (site.actions(), requests) == ([*earlier, "ship"], 1)
        assert run["data"] == [
            "Done: pack",
            "Done: note packed",
            "About “Word the label”: all is well ✅",
            "About “Find a courier”: all is well ✅",
            "Done: ship",
        ]

    def test_the_export_the_draft_and_the_versions_open(self, unmigrated):
        seen = json.loads(unmigrated.python(CONFIGURE))
        export = (unmigrated.directory / "export.yaml").read_text("utf-8")
        assert seen["import"] == "No changes.\n"
        assert seen["migrated"] == seen["imported"] == seen["filled"] == export != seen["empty"]
        assert seen["draft"] == export.replace("The second prompt.", "The drafted prompt.")
        assert seen["version"] == export.replace("The second prompt.", "The first prompt.")


class TestOnSqlite(OnSqlite, Upgrade):
    pass


class TestOnPostgresql(OnPostgresql, Upgrade):
    pass
