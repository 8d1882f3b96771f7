import re

from django.contrib.admin.models import LogEntry

from agents.models import Agent, ApiKey
from agents.services.access import Actor
from agents.services.access.keys import authenticate, create_key
from tests.support.editor_fixtures import permit

KEYS = "/admin/steward/apikey/"


def test_a_key_is_shown_once_and_works_until_it_is_revoked(client, superuser, owner):
    Agent.objects.create(name="helper")
    client.force_login(superuser)
    form = {"user": owner.pk, "scopes": ["run", "logs"], "agents": ["helper"]}

    response = client.post(f"{KEYS}add/", form | {"expires_at_0": "2999-01-01", "expires_at_1": "10:00"})

    secret = re.search(r"stw_[\w-]{40,}", response.text)[0]
    key = authenticate(secret).key
    assert (key.user, key.scopes, key.agents, key.expires_at.year) == (
        owner,
        ["run", "logs"],
        ["helper"],
        2999,
    )
    assert "no-store" in response["Cache-Control"]
    assert "messages" not in response.cookies
    later = client.get(KEYS).text + client.get(f"{KEYS}{key.pk}/change/").text
    assert secret not in later + str(LogEntry.objects.values()) + str(dict(client.session))

    client.post(KEYS, {"action": "revoke", "_selected_action": key.pk})
    assert authenticate(secret) is None


def test_staff_make_see_and_revoke_only_their_own_keys(client, staff, owner):
    theirs, secret = create_key(Actor(owner), owner, name="not mine")
    client.force_login(permit(staff, "add_apikey", "change_apikey"))

    client.post(f"{KEYS}add/", {"user": owner.pk, "scopes": ["all"]})
    client.post(KEYS, {"action": "revoke", "_selected_action": theirs.pk})

    mine = ApiKey.objects.exclude(pk=theirs.pk).get()
    assert mine.user == staff
    assert "not mine" not in client.get(KEYS).text
    assert authenticate(secret)
    assert client.post(f"{KEYS}{mine.pk}/change/", {"scopes": ["run"]}).status_code == 403


def test_a_key_that_could_not_work_is_refused(client, superuser, owner):
    owner.is_active = False
    owner.save()
    client.force_login(superuser)

    form = {"user": owner.pk, "expires_at_0": "2001-01-01", "expires_at_1": "10:00"}
    response = client.post(f"{KEYS}add/", form)

    assert response.context["adminform"].form.errors.keys() == {"user", "scopes", "expires_at"}
    assert not ApiKey.objects.exists()
