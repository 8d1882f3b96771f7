"""What the server does with a form that makes or carries a secret, when it comes again or late."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.admin.models import LogEntry
from django.db import connections
from django.db.models import F
from django.test import Client

from agents.admin.programs.new_secrets import SHOWN_AGAIN_FOR
from agents.features.webhooks.models import Webhook
from agents.models import ApiKey, Provider
from tools import secrets
from tools.admin.secret_fields import KEPT_FOR

ADD_KEY = "/admin/steward/apikey/add/"


def key_form(client, user):
    return {"form_token": client.get(ADD_KEY).context["form_token"], "user": user.pk, "scopes": "run"}


def keys_in(response):
    return re.findall(r"stw_[\w-]{40,}", response.text)


@pytest.mark.postgres
@pytest.mark.django_db(transaction=True)
def test_forms_that_arrive_together_make_one_key(boss, superuser):
    form = key_form(boss, superuser)

    def post(_number):
        client = Client()
        client.cookies = boss.cookies
        try:
            return keys_in(client.post(ADD_KEY, form))[0]
        finally:
            connections.close_all()

    with ThreadPoolExecutor(4) as pool:
        [secret] = set(pool.map(post, range(4)))
    assert ApiKey.objects.get().digest == ApiKey.digest_of(secret)


def test_another_form_or_other_values_make_another_key(boss, superuser):
    form, bare = key_form(boss, superuser), {"user": superuser.pk, "scopes": "run"}
    posts = [form, form | {"name": "second"}, key_form(boss, superuser), bare, bare]
    assert len({keys_in(boss.post(ADD_KEY, each))[0] for each in posts}) == 5


def test_a_late_repeat_neither_shows_the_key_nor_makes_one(boss, superuser):
    form = key_form(boss, superuser)
    boss.post(ADD_KEY, form)
    LogEntry.objects.update(action_time=F("action_time") - SHOWN_AGAIN_FOR)
    late = boss.post(ADD_KEY, form, follow=True)
    assert "already saved" in late.text
    assert (keys_in(late), ApiKey.objects.count()) == ([], 1)
    assert LogEntry.objects.get().get_change_message() == "Added."


def test_an_old_form_does_not_bring_a_replaced_secret_back(boss):
    hook = Webhook.objects.create(name="crm", url="https://crm.test/")
    page = f"/admin/steward/webhook/{hook.pk}/change/"
    form = {"name": "crm", "url": hook.url, "events": "run.failed", "replace_secret": "on"}
    boss.post(page, form | {"form_token": "first"})
    latest = boss.post(page, form | {"form_token": "second"}).context["secret"]
    assert "already saved" in boss.post(page, form | {"form_token": "first"}, follow=True).text
    assert secrets.decrypt(Webhook.objects.get().secret) == latest


def test_a_kept_secret_that_is_too_old_or_not_ours_stops_every_save(boss, monkeypatch):
    page, form = "/admin/steward/provider/add/", {"name": "crm", "kind": "openai"}

    def kept_by(values):
        return re.search(r'id="id_api_key_kept" value="([^"]+)"', boss.post(page, values).text)[1]

    kept = kept_by(form | {"name": "", "api_key": "brand-new"})
    later = time.time() + KEPT_FOR.total_seconds() + 1
    monkeypatch.setattr(time, "time", lambda: later)
    for token in (kept, secrets.encrypt("a stored column")):
        again = kept_by(form | {"api_key_kept": token})
        assert "Enter it again" in boss.post(page, form | {"api_key_kept": again}).text
    assert not Provider.objects.exists()
