import hmac
import json
from datetime import timedelta

import pytest
import standardwebhooks
from django.test import Client
from django.utils import timezone

from agents.features.triggers import receiving, upkeep
from agents.features.triggers.models import Firing, Trigger
from agents.models import Run
from agents.testing import ScriptedModel
from tests.agents.features.triggers.kit import make_trigger, outcomes, work
from tools import secrets

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]
SECRET = "whsec_" + "c2VjcmV0" * 4
BEARER = {"Authorization": f"Bearer {SECRET}"}
BODY = '{"order": "A-1"}'


@pytest.fixture(autouse=True)
def hook(bot):
    return make_trigger(bot, "orders", event="request", secret=secrets.encrypt(SECRET))


def post(body=BODY, headers=BEARER, path="/triggers/orders/"):
    return Client(enforce_csrf_checks=True).post(path, body, "application/json", headers=headers)


def standard(body=BODY, identity="msg_1", age=timedelta(0), secret=SECRET):
    moment = timezone.now() - age
    signature = standardwebhooks.Webhook(secret).sign(identity, moment, body)
    stamp = str(int(moment.timestamp()))
    return {"webhook-id": identity, "webhook-timestamp": stamp, "webhook-signature": f"v1,old {signature}"}


def hashed(body=BODY, secret=SECRET):
    return {"X-Hub-Signature-256": "sha256=" + hmac.new(secret.encode(), body.encode(), "sha256").hexdigest()}


@pytest.mark.parametrize("proof", [standard, hashed, lambda: BEARER])
def test_the_json_becomes_the_data_of_an_untrusted_run(proof):
    reply = post(headers=proof())
    assert (reply.status_code, reply.json()) == (
        202,
        {"firing": str(Firing.objects.get().pk), "repeated": False},
    )
    with ScriptedModel("Noted.") as model:
        work()
    run = Run.objects.get()
    assert (run.input["data"], run.untrusted) == ({"order": "A-1"}, "a request to the trigger orders")
    assert BODY in model.requests[0].messages[-1]["content"]
    assert Firing.objects.get().data is None


@pytest.mark.parametrize(
    "proof",
    [
        dict,
        lambda: {"Authorization": "Bearer é"},
        lambda: {"Authorization": f"Basic {SECRET}"},
        lambda: hashed("{}"),
        lambda: hashed(secret="other"),
        lambda: standard("{}"),
        lambda: standard(age=timedelta(minutes=6)),
        lambda: standard() | {"webhook-id": "msg_2"},
        lambda: standard() | {"webhook-timestamp": "soon"},
    ],
)
def test_a_request_without_proof_is_refused(proof):
    reply = post(headers=proof())
    assert (reply.status_code, reply.json()["error"]["code"], outcomes()) == (401, "not_authenticated", [])


@pytest.mark.parametrize("stored", ["", "encrypted with a lost key"])
def test_without_a_secret_nothing_gets_in(stored):
    Trigger.objects.update(secret=stored)
    assert [post(headers=each).status_code for each in ({"Authorization": "Bearer "}, hashed(secret=""))] == [
        401
    ] * 2
    assert "has no secret" in next(upkeep.check()).text


def test_repeats_are_dropped_by_id_or_else_by_body_for_a_while():
    replies = [post(headers=standard(identity=each)) for each in ("a", "a", "b")]
    assert [each.status_code for each in replies] == [202, 200, 202]
    assert replies[1].json() == replies[0].json() | {"repeated": True}
    assert [post(headers=BEARER | {"Idempotency-Key": "k"}).status_code for _ in range(2)] == [202, 200]
    assert [post(body).status_code for body in (BODY, BODY, "[]")] == [202, 200, 202]
    Firing.objects.update(created_at=timezone.now() - timedelta(minutes=11))
    assert [post().status_code, post(headers=standard(identity="a")).status_code] == [202, 200]


@pytest.mark.parametrize(
    ("body", "status", "text"),
    [
        ("order=1", 400, "not valid JSON"),
        (b"\xff{}", 400, "not valid JSON"),
        ("null", 400, "a JSON object or a list"),
        ("[" * 70 + "]" * 70, 400, "nested more than 64"),
        ("[" * 50_000, 400, "nested more than 64"),
        (json.dumps(["x" * 100_000]), 413, "100,000 bytes at most"),
    ],
    ids=range(6),
)
def test_a_bad_body_gets_a_clear_refusal(body, status, text):
    reply = post(body)
    assert (reply.status_code, outcomes()) == (status, [])
    assert text in reply.json()["error"]["message"]


def test_other_refusals(client):
    assert client.get("/triggers/orders/").status_code == 405
    assert post(path="/triggers/other/").status_code == 404
    assert post(path="/triggers/orders").status_code == 202
    Trigger.objects.update(active=False)
    assert post("[]").json()["error"]["code"] == "trigger_off"


def test_the_rate_and_the_backlog_are_limited_but_a_repeat_is_still_known(configure, monkeypatch):
    configure(MAX_TRIGGER_REQUESTS_PER_MINUTE=2)
    monkeypatch.setattr(receiving, "MAX_WAITING", 3)
    replies = [post(f"[{number}]") for number in (1, 2, 3, 1)]
    assert [each.status_code for each in replies] == [202, 202, 429, 200]
    assert replies[2]["Retry-After"] == "60"
    Firing.objects.update(created_at=timezone.now() - timedelta(minutes=2))
    assert [post(f"[{number}]").status_code for number in (3, 4)] == [202, 429]


def test_stewards_own_webhook_about_its_run_does_not_set_it_off():
    post()
    with ScriptedModel("Noted."):
        work()
        post(json.dumps({"type": "run.succeeded", "data": {"run": str(Run.objects.get().pk)}}))
        work()
    assert outcomes() == ["succeeded", "skipped"]
