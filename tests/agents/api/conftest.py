import json

import pytest
from django.contrib.auth.models import Permission
from django.test import Client

from agents.engine.worker.runner import drive
from agents.models import Agent
from agents.services.access import Actor, keys
from agents.testing import ScriptedModel
from tests.support.model_server import ModelServer
from tests.support.site import Site


class Api(Client):
    """Paths start after `/api/v1/`, and bodies are JSON unless they are passed as `form`."""

    def call(self, method, path, body=None, *, form=None, **headers):
        path = path if path.startswith(("/", "http")) else f"/api/v1/{path}"
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if form is not None:
            return self.post(path, form, headers=headers)
        text = body if isinstance(body, str | bytes) else "" if body is None else json.dumps(body)
        return self.generic(method, path, text, "application/json", headers=headers)

    def read(self, path):
        reply = self.call("GET", path)
        assert reply.status_code == 200, reply.content
        return reply.json()

    def start(self, message="Hello", **fields):
        """The run stays queued: in a test's transaction no worker hears of it."""
        reply = self.call("POST", "runs/", {"agent": "helper", "message": message, **fields})
        assert reply.status_code == 201, reply.content
        return reply.json()

    def finish(self, run):
        drive(run["id"])
        return self.read(f"runs/{run['id']}/")

    def ask(self, message="Hello", **fields):
        return self.finish(self.start(message, **fields))


def with_key(user, *scopes, **options):
    key, secret = keys.create_key(Actor(user), user, scopes=scopes or ["run"], **options)
    api = Api(headers={"Authorization": f"Bearer {secret}"}, enforce_csrf_checks=True)
    api.key = key
    return api


def logged_in(user, **options):
    api = Api(**options)
    api.force_login(user)
    return api


def grant(user, *codenames):
    user.user_permissions.add(*[Permission.objects.get(codename=codename) for codename in codenames])
    return user


def error_of(reply):
    assert reply["Content-Type"] == "application/json"
    assert reply.json().keys() == {"error"}
    assert reply.json()["error"].keys() == {"code", "message"}
    return reply.status_code, reply.json()["error"]["code"]


def parse_events(text):
    """(id, type, data) for each event."""
    blocks = [
        dict(line.split(": ", 1) for line in block.split("\n")) for block in text.split("\n\n") if block
    ]
    return [(block["id"], block["event"], json.loads(block["data"])) for block in blocks if "data" in block]


@pytest.fixture
def helper(db):
    tools = ["calculate", "unlock_door", "open_vault"]
    return Agent.objects.create(name="helper", audience="users", allowed_tools=tools, starters=["Hi"])


@pytest.fixture
def model(helper):
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def api(owner, model):
    return with_key(owner)


@pytest.fixture(scope="package")
def shared_model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def model_server(shared_model_server):
    shared_model_server.reset()
    return shared_model_server


def site_variables(model_server):
    return {
        "OPENAI_BASE_URL": model_server.url,
        "OPENAI_MODEL": "test-model",
        "STEWARD_SETTINGS": '{"AUTOMATIC_TITLES": false}',
    }


@pytest.fixture(scope="package")
def site(shared_model_server):
    """The standalone site under uvicorn."""
    with Site(env=site_variables(shared_model_server)) as site:
        site.secret = site.key("admin", "all")
        site.api = f"{site.url}/api/v1"
        yield site
