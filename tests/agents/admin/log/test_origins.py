"""What a run's page says about where the run, and its fault, came from."""

import pytest

import agents
from agents.models import ApiKey
from agents.services.access import Actor
from agents.services.runs.starting import RunRequest, create_run
from agents.testing import ScriptedModel, call, finish
from tests.agents.admin.pages import words
from tests.support.agent_kit import make_agent, results
from tools import secrets
from tools.models import HttpSource

pytestmark = pytest.mark.django_db


def test_the_page_names_the_api_key(reader, owner):
    make_agent()
    key = ApiKey.objects.create(user=owner, name="<b>Till</b>", prefix="stw_abcdef")
    for used, is_named in [(key, True), (None, False)]:
        with ScriptedModel("Hi."):
            run = finish(create_run(Actor(owner, used), RunRequest(agent="helper", message="Hi")))
        page = reader.get(f"/admin/steward/run/{run.pk}/change/").text
        assert ("&lt;b&gt;Till&lt;/b&gt; stw_abcdef…" in page, "API key" in page) == (is_named, is_named)


@pytest.mark.parametrize(("secret", "method"), [("", "GET"), ("hunter2", "GET"), ("hunter2", "POST")])
def test_a_tools_missing_or_unreadable_secret_is_a_fault_of_the_configuration(
    client, superuser, settings, secret, method
):
    fields = {"headers": "Authorization: {secret}", "secret": secrets.encrypt(secret), "audience": "users"}
    HttpSource.objects.create(name="stock", url="http://127.0.0.1:1/", method=method, **fields)
    make_agent("stock")
    settings.SECRET_KEY = "another"
    with ScriptedModel(call("stock"), "Sorry.") as model:
        run = agents.run("helper", "Hi", user=superuser)
    client.force_login(superuser)
    shown = words(client.get(f"/admin/steward/run/{run.pk}/change/"))
    assert "The fault came from the configuration" in shown
    assert "secret" in results(model.requests[-1])[0]["message"]
    source = words(client.get(f"/admin/steward_tools/httpsource/{HttpSource.objects.get().pk}/change/"))
    assert ("SECRET_KEY" in source) == bool(secret)
