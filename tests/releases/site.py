"""A site that runs any checkout's code, and is reached only as its users reach it."""

import contextlib
import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import httpx2
import psycopg

from tests.support.isolation import clean_environment
from tests.support.messengers import WhatsAppServer
from tests.support.model_server import ModelServer, call, say
from tests.support.remote_fixtures import WebServer
from tests.support.services import Server, wait_until
from tests.support.site import PASSWORD, ROOT

HERE = Path(__file__).parent
RELEASES = sorted(HERE.glob("format_*"))
RECORDED_AT = datetime(2026, 1, 15, 9, tzinfo=UTC)
PROVIDER_KEY = "the-key-of-the-test-model"
DEPOT_TOKEN = "the-token-of-the-depot"
WEBHOOK_SECRET = "whsec_" + "dGVzdCBvbmx5" * 4
# The model's calls for a message, one in each turn.
PLANS = {
    "Add 40 and 2": [call("calculate", operation="add", a=40, b=2)],
    "Settle A-1": [
        call("ask_helper", message="Check A-1"),
        call("note", text="A-1 is checked"),
        call("pay", order="A-1", amount=25),
    ],
    "Can I return it?": [call("search_knowledge", query="return"), say("Within 30 days [1].")],
    "I take size 41": [call("remember", text="Takes size 41")],
    "Is it in stock?": [call("stock")],
}


def model_turn(body):
    """It keeps no state, so a run that had lost a step would be asked to take it again."""
    messages = body["messages"]
    asked = max(at for at, message in enumerate(messages) if message["role"] == "user")
    question = messages[asked]["content"]
    if '"tools_called"' in question:
        return say('{"reason": "It gives the sum.", "passed": true}')
    answer = say(f"About “{question.splitlines()[0]}”: all is well ✅")
    return [*PLANS.get(question, []), answer][sum(message["role"] == "tool" for message in messages[asked:])]


class DeskSite(Server):
    """The standalone site with the `desk` app, and the servers that it calls. Its clock starts at `now`."""

    def __init__(self, *, now, postgres=None, checkout=ROOT):
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        self.postgres = postgres
        self.database_url = postgres.create_database() if postgres else ""
        self._open = contextlib.ExitStack()
        self.model = self._open.enter_context(ModelServer(key=PROVIDER_KEY))
        self.model.respond = model_turn
        self.receiver = self._open.enter_context(WebServer())
        self.whatsapp = self._open.enter_context(WhatsAppServer())
        self.depot = self._open.enter_context(WebServer())
        self.depot.answer({"access_token": DEPOT_TOKEN, "token_type": "Bearer", "expires_in": 86_400})
        self.addresses = [self.model.url, f"{self.receiver.url}/events", self.whatsapp.url, self.depot.url]
        self._manage = [sys.executable, str(checkout / "manage.py")]
        self.env = clean_environment(
            PYTHONPATH=os.pathsep.join(map(str, [checkout, HERE / "apps"])),
            DESK_CLOCK_SHIFT=now.timestamp() - time.time(),
            DATABASE_URL=self.database_url,
            SECRET_KEY="only-for-the-recorded-sites",
            STEWARD_APPS="desk",
            STEWARD_HOME=self.directory,
            STEWARD_HTTP_ALLOWED_HOSTS="127.0.0.1",
        )

    def __enter__(self):
        return self  # not started, since its database must be filled first

    def close(self):
        super().close()
        self._open.close()

    def manage(self, *arguments):
        done = subprocess.run(
            [*self._manage, *arguments],
            env=self.env,
            cwd=self.directory,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def python(self, code):
        return self.manage("shell", "--no-imports", "-c", code)

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        client = httpx2.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)
        return self._open.enter_context(client)

    def log_in(self, username):
        client = self.client()
        token = client.get("/accounts/login/").cookies["csrftoken"]
        form = {"username": username, "password": PASSWORD, "csrfmiddlewaretoken": token}
        assert client.post("/accounts/login/", data=form).status_code == 302
        client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
        return client

    def actions(self):
        path = self.directory / "actions"
        return path.read_text().splitlines() if path.exists() else []

    def events(self):
        """What the receiver got, by the id of the delivery."""
        return {request.headers["webhook-id"]: request for request in list(self.receiver.received)}

    def dump(self, folder):
        """Write the database as plain SQL, and copy the uploads."""
        if self.postgres:
            options = ["--inserts", "--no-owner", "--no-privileges", "--encoding=UTF8"]
            command = [self.postgres._programs / "pg_dump", *options, self.database_url]
            text = subprocess.run(command, check=True, capture_output=True).stdout.decode()
            # The settings before the statements, and the commands after them, differ between versions.
            text = text[
                text.index("\nCREATE ") + 1 : text.index("\n--\n-- PostgreSQL database dump complete")
            ]
            text = re.sub(r"\n*^--\n-- (Data for )?Name: .*\n--\n+", "\n", text, flags=re.MULTILINE)
        else:
            with contextlib.closing(sqlite3.connect(self.directory / "db.sqlite3")) as database:
                # A virtual table takes no rows, since they are in its shadow tables.
                virtual = database.execute("SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL%'")
                skipped = tuple(f'INSERT INTO "{name}" ' for (name,) in virtual)
                text = "\n".join(line for line in database.iterdump() if not line.startswith(skipped))
        (folder / "database.sql").write_text(text.strip() + "\n", "utf-8")
        shutil.copytree(self.directory / "uploads", folder / "uploads")

    def restore(self, folder):
        """Returns the notes of the recording. Only the ports of the other servers are changed."""
        recorded = json.loads((folder / "recorded.json").read_text("utf-8"))

        def moved(name):
            text = (folder / name).read_text("utf-8")
            moves = dict(zip(recorded["addresses"], self.addresses, strict=False))  # older ones have fewer
            return re.sub("|".join(map(re.escape, moves)), lambda old: moves[old[0]], text)

        if self.postgres:
            with psycopg.connect(self.database_url) as database:
                database.execute(moved("database.sql"))
        else:
            with contextlib.closing(sqlite3.connect(self.directory / "db.sqlite3")) as database:
                database.executescript(moved("database.sql"))
        (self.directory / "export.yaml").write_text(moved("export.yaml"), "utf-8")
        shutil.copytree(folder / "uploads", self.directory / "uploads")
        return recorded

    def _launch(self):
        return self._spawn([*self._manage, "steward", "serve", "--port", str(self.port)], env=self.env)

    def _ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def read(client, path):
    """A reply as data: JSON, a list of events, or text."""
    reply = client.get(path)
    assert reply.status_code == 200, f"{path}: {reply.text}"
    if "event-stream" in reply.headers["Content-Type"]:
        events = re.findall(r"(?m)^id: (.*)\nevent: (.*)\ndata: (.*)", reply.text)
        return [{"id": key, "event": event, "data": json.loads(data)} for key, event, data in events]
    return reply.json() if "json" in reply.headers["Content-Type"] else reply.text


def can_run_again(browser, run_id):
    """The admin offers it for an agent's run, but not for a title, a judge or a direct call of a tool."""
    return f"{run_id}/again/" in read(browser, f"/admin/steward/run/{run_id}/change/")


def ended(client, run_id):
    def run_if_ended():
        run = read(client, f"/api/v1/runs/{run_id}/")
        return run["finished_at"] and run

    return wait_until(run_if_ended, what="the run to end")


def post(client, path, **options):
    return client.post(path, **options).raise_for_status().json()


def ask(client, agent, message, **fields):
    return post(client, "/api/v1/runs/", json={"agent": agent, "message": message, "wait": 60, **fields})
