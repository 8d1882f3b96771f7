from datetime import timedelta

import pytest
from django.utils import timezone

from agents.models import Agent, ApiKey
from agents.services.access import Actor, keys
from tests.agents.api.conftest import Api, error_of, grant, logged_in, with_key

HELLO = {"agent": "helper", "message": "Hello"}


def test_nobody_is_told_how_to_authenticate(helper):
    reply = Api().call("POST", "runs/", HELLO)
    assert error_of(reply) == (401, "not_authenticated")
    assert reply["WWW-Authenticate"].startswith("Bearer")


@pytest.mark.parametrize("header", ["Bearer", "Bearer stw_wrong", "bearer é a"])
def test_a_wrong_key_does_not_fall_back_on_the_cookie(owner, header):
    assert error_of(logged_in(owner).call("GET", "runs/", Authorization=header)) == (401, "invalid_key")


def test_a_proxys_basic_login_does_not_get_in_the_cookies_way(owner):
    assert logged_in(owner).call("GET", "runs/", Authorization="Basic YTpi").status_code == 200


@pytest.mark.parametrize(
    "end",
    [
        lambda user, key: ApiKey.objects.update(expires_at=timezone.now() - timedelta(seconds=1)),
        lambda user, key: keys.revoke_key(Actor(user), key),
        lambda user, key: type(user).objects.update(is_active=False),
    ],
    ids=["expired", "revoked", "inactive user"],
)
def test_a_key_stops_working(owner, end):
    api = with_key(owner, expires_at=timezone.now() + timedelta(days=1))
    api.read("runs/")
    end(owner, api.key)
    assert error_of(api.call("GET", "runs/")) == (401, "invalid_key")


def test_a_cookie_needs_the_csrf_token_to_change_anything(owner, model):
    page = logged_in(owner, enforce_csrf_checks=True)
    page.cookies["csrftoken"] = "a" * 32
    page.read("runs/")
    assert error_of(page.call("POST", "runs/", HELLO)) == (403, "csrf_failed")
    assert error_of(page.call("POST", "runs/", HELLO, X_CSRFToken="b" * 32)) == (403, "csrf_failed")
    assert page.call("POST", "runs/", HELLO, X_CSRFToken="a" * 32).status_code == 201


def test_scopes_narrow_even_a_superuser(api, superuser):
    run = f"runs/{api.start()['id']}/"
    requests = [("POST", "runs/", HELLO), ("GET", run), ("GET", "presets/"), ("POST", f"{run}cancel/")]
    statuses = {
        scope: [with_key(superuser, scope).call(*request).status_code for request in requests]
        for scope in ("run", "logs", "configure", "approve", "all")
    }
    assert statuses == {
        "run": [201, 404, 403, 404],
        "logs": [403, 200, 403, 403],
        "configure": [403, 404, 200, 404],
        "approve": [403, 404, 403, 404],
        "all": [201, 200, 200, 200],
    }


def test_a_scope_grants_nothing_that_the_user_lacks(api, outsider):
    assert with_key(outsider, "logs").call("GET", f"runs/{api.start()['id']}/").status_code == 404


def test_a_key_for_one_agent_sees_nothing_of_the_others(api, owner, model):
    Agent.objects.create(name="other", audience="users")
    model.script("Hi.")
    run = api.ask()
    narrow = with_key(grant(owner, "change_agent"), "all", agents=["other"])
    for listing in ("agents/", "agents/?configured=true"):
        assert [agent["name"] for agent in narrow.read(listing)["results"]] == ["other"]
    assert error_of(narrow.call("POST", "runs/", HELLO)) == (404, "agent_not_found")
    assert narrow.call("PATCH", "agents/helper/", {"label": "Mine"}).status_code == 404
    for path in (f"runs/{run['id']}/", f"conversations/{run['conversation']}/", "agents/helper/"):
        assert narrow.call("GET", path).status_code == 404
    for listing in ("runs/", "conversations/", "usage/?by=agent"):
        assert narrow.read(listing)["results"] == []


def test_a_key_for_one_agent_cannot_read_a_conversation_that_another_took_part_in(api, owner, model):
    Agent.objects.create(name="other", audience="users")
    model.script("A secret.", "Hi.", "Hi.")
    mixed = api.ask(agent="other", conversation=api.ask()["conversation"])["conversation"]
    plain = api.ask(agent="other")["conversation"]
    narrow = with_key(owner, agents=["other"])
    assert [each["id"] for each in narrow.read("conversations/")["results"]] == [plain]
    assert narrow.call("GET", f"conversations/{mixed}/messages/").status_code == 404
    assert narrow.call("POST", "runs/", HELLO | {"agent": "other", "conversation": mixed}).status_code == 404
