import re
import threading
from datetime import timedelta

import pytest
import standardwebhooks
from django.contrib.auth.models import Permission
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

import agents
from agents.definitions.spec import AgentSpec
from agents.engine.journal.ending import Ending, stop
from agents.engine.worker import chores
from agents.features.webhooks import delivery
from agents.features.webhooks.models import Webhook, WebhookDelivery
from agents.models import Budget
from agents.retention.purging import purge
from agents.services.access import Actor
from agents.services.runs.starting import RunRequest, create_run
from agents.testing import ScriptedModel, call, decide, fail, finish
from agents.transfer.document import BadFile
from agents.transfer.exporting import export_configuration
from agents.transfer.importing import import_configuration
from tests.support.agent_kit import make_agent
from tests.support.services import wait_until
from tools import secrets

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]
threads = pytest.mark.django_db(transaction=True)


@pytest.fixture
def hook(db, web_server, configure, monkeypatch):
    monkeypatch.setattr(chores, "_chores", [])  # another test may have made this process a worker
    configure(HTTP_ALLOWED_HOSTS=["127.0.0.1"])
    return Webhook.objects.create(name="crm", url=f"{web_server.url}/in")


def deliver():
    for thread in delivery.queue.start_due():
        thread.join(30)


def verified(received, secret):
    return standardwebhooks.Webhook(secret).verify(received.body, dict(received.headers))


def queue(webhook, count=1):
    return [WebhookDelivery.objects.create(webhook=webhook, event="run.failed") for _ in range(count)]


@threads
def test_each_event_arrives_signed_and_without_text(hook, web_server, owner, sent):
    make_agent("mail", name="courier")
    make_agent(delegates=["courier"])
    Budget.objects.create(scope="user", tokens=60)
    with ScriptedModel(
        call("ask_courier", message="private"), call("mail", to="private"), "private", "private"
    ):
        run = decide(agents.run("helper", "private", user=owner), owner)
        refused = agents.run("helper", "private", user=owner)
    deliver()
    events = [verified(each, secrets.decrypt(hook.secret)) for each in web_server.received]
    data = {event["type"]: event["data"] for event in events}
    assert len(events) == len(data) == 4
    assert (data["run.succeeded"]["run"], data["run.succeeded"]["usage"]) == (str(run.pk), run.usage)
    assert (data["run.failed"]["run"], data["run.failed"]["error"]) == (str(refused.pk), "budget_exceeded")
    assert (data["approval.requested"]["run"], data["approval.requested"]["tool"]) == (str(run.pk), "mail")
    assert data["budget.reached"]["spent"]["tokens"] == 60
    assert {each["user"] for each in data.values()} == {str(owner.pk)}
    assert "private" not in str(events)
    assert set(WebhookDelivery.objects.values_list("status", "result")) == {("delivered", "HTTP 200")}


def test_only_real_runs_and_chosen_events_are_recorded(hook, owner):
    def run(agent="helper", **options):
        return finish(create_run(Actor(owner), RunRequest(agent=agent, message="Hi", **options)))

    make_agent()
    Webhook.objects.create(name="off", url=hook.url, active=False)
    Webhook.objects.create(name="failures", url=hook.url, events=["run.failed"])
    with ScriptedModel("a", "b", "c", fail("provider_auth")):
        run(dry_run=True)
        run(AgentSpec(name="helper", audience="users", action="title"), purpose="internal")
        run()
        run()
    assert sorted(WebhookDelivery.objects.values_list("webhook__name", "event")) == [
        ("crm", "run.failed"),
        ("crm", "run.succeeded"),
        ("failures", "run.failed"),
    ]


def test_an_event_shares_its_transaction_and_obeys_deletion_and_retention(hook, owner, configure):
    make_agent()
    run = create_run(Actor(owner), RunRequest(agent="helper", message="Hi"))
    with transaction.atomic():
        stop(run.pk, Ending("failed", "time_limit"))
        assert WebhookDelivery.objects.count() == 1
        transaction.set_rollback(True)
    assert WebhookDelivery.objects.count() == 0
    stop(run.pk, Ending("failed", "time_limit"))
    owner.delete()
    assert WebhookDelivery.objects.get().payload["data"]["user"] is None
    WebhookDelivery.objects.update(created_at=timezone.now() - timedelta(days=3), status="delivered")
    assert purge()["Webhook deliveries"] == 0
    configure(KEEP_PAYLOADS_DAYS=2)
    assert purge()["Webhook deliveries"] == 1


@threads
def test_failures_back_off_for_a_day_and_can_be_resent(hook, web_server, client, superuser):
    web_server.answer("No.", 500)
    [row], pauses = queue(hook), []
    for _ in range(20):
        deliver()
        deliver()  # too early for another attempt
        row.refresh_from_db()
        if row.status != "pending":
            break
        pauses.append(row.due_at - timezone.now())
        WebhookDelivery.objects.update(due_at=timezone.now(), give_up_at=row.give_up_at - pauses[-1])
    assert (row.status, row.result, len(web_server.received)) == ("failed", "HTTP 500", len(pauses) + 1)
    assert pauses[:8] == sorted(pauses[:8])
    assert sum(pauses, timedelta()) / timedelta(days=1) == pytest.approx(1, abs=0.01)

    web_server.answer(status=204)
    client.force_login(superuser)
    url = reverse("admin:steward_webhookdelivery_changelist")
    client.post(url, {"action": "resend", "_selected_action": row.pk})
    deliver()
    assert "HTTP 204" in client.get(reverse("admin:steward_webhookdelivery_change", args=[row.pk])).text
    assert len({each.headers["webhook-id"] for each in web_server.received}) == 1


@threads
def test_a_slow_receiver_holds_up_nobody_and_nothing_is_sent_twice(hook, web_server, other_web_server):
    release = threading.Event()
    web_server.behave = lambda handler: release.wait(14) and handler.send()
    queue(hook, 10)
    slow = delivery.queue.start_due()
    wait_until(lambda: len(web_server.received) == delivery.LANES)
    queue(Webhook.objects.create(name="quick", url=other_web_server.url), 10)
    deliver()
    assert (len(other_web_server.received), len(web_server.received)) == (10, delivery.LANES)
    release.set()
    for thread in slow:
        thread.join(30)
    assert len(web_server.received) == len({each.headers["webhook-id"] for each in web_server.received}) == 10


@threads
def test_the_attempt_of_a_dead_worker_is_made_again(hook, web_server):
    queue(hook)
    assert delivery.queue.claim(hook.pk)
    deliver()
    assert web_server.received == []
    WebhookDelivery.objects.update(due_at=timezone.now())
    deliver()
    assert len(web_server.received) == 1


@threads
def test_a_private_address_a_redirect_and_a_receiver_that_is_gone(
    hook, web_server, other_web_server, configure
):
    def outcome():
        [row] = queue(hook)
        deliver()
        row.refresh_from_db()
        return row.status

    configure(HTTP_ALLOWED_HOSTS=[])
    assert (outcome(), web_server.received) == ("failed", [])
    configure(HTTP_ALLOWED_HOSTS=["127.0.0.1"])
    web_server.answer(status=307, headers={"Location": other_web_server.url})
    assert (outcome(), other_web_server.received) == ("pending", [])
    web_server.answer(status=410)
    assert (outcome(), Webhook.objects.get().active) == ("failed", False)


@threads
def test_a_webhook_that_switched_itself_off_is_on_the_dashboard(hook, web_server, client, superuser, staff):
    def is_shown(user=superuser):
        client.force_login(user)
        return "switched itself off" in client.get("/admin/steward/").text

    def switch(active):
        hook.refresh_from_db()
        hook.active = active
        hook.save(update_fields=["active"])

    web_server.answer(status=410)
    queue(hook)
    deliver()
    staff.user_permissions.set(Permission.objects.all())
    assert (is_shown(), is_shown(staff)) == (True, False)
    switch(True)
    assert not is_shown()
    switch(False)  # by a person, who knows of it
    assert not is_shown()


@threads
def test_the_secret_is_shown_once_and_follows_the_address(hook, web_server, client, superuser):
    def save(url, **changes):
        form = {"name": "new", "url": web_server.url, "events": ["run.failed"], "active": "on", **changes}
        return re.findall(r"whsec_[^<]+", client.post(url, form, follow=True).text)

    client.force_login(superuser)
    listing, add = reverse("admin:steward_webhook_changelist"), reverse("admin:steward_webhook_add")
    assert save(add, events=[]) == []
    [first] = save(add)
    key = Webhook.objects.get(name="new").pk
    change = reverse("admin:steward_webhook_change", args=[key])
    assert first not in client.get(change).text + str(Webhook.objects.values()) + str(client.cookies)
    assert save(change) == []
    [second] = save(change, replace_secret="on")
    Webhook.objects.filter(pk=key).update(url=f"{web_server.url}/old")
    [third] = save(change)
    assert len({first, second, third}) == 3

    client.post(listing, {"action": "send_test", "_selected_action": key})
    deliver()
    assert verified(web_server.received[0], third)["type"] == "webhook.test"
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        verified(web_server.received[0], second)
    client.post(reverse("admin:steward_webhook_delete", args=[key]), {"post": "yes"})
    assert (Webhook.objects.count(), WebhookDelivery.objects.count()) == (1, 0)


def test_no_permission_opens_webhooks_to_staff(hook, client, staff):
    [row] = queue(hook)
    staff.user_permissions.set(Permission.objects.all())
    client.force_login(staff)
    for model, key in (("webhook", hook.pk), ("webhookdelivery", row.pk)):
        for page, arguments in (("changelist", []), ("add", []), ("change", [key]), ("delete", [key])):
            url = reverse(f"admin:steward_{model}_{page}", args=arguments)
            assert (client.get(url).status_code, client.post(url).status_code) == (403, 403)


def test_the_lists_take_the_same_queries_however_long(hook, client, superuser, django_assert_max_num_queries):
    for number in range(12):
        queue(Webhook.objects.create(name=str(number), url=hook.url))
    client.force_login(superuser)
    for model in ("webhook", "webhookdelivery"):
        with django_assert_max_num_queries(9):
            assert "ending" in client.get(reverse(f"admin:steward_{model}_changelist")).text


def test_a_configuration_file_carries_a_webhook_without_its_secret(hook):
    exported = export_configuration()
    assert (hook.url in exported, "secret" in exported) == (True, False)
    assert import_configuration(exported.encode()) == []
    moved = exported.replace("/in", "/moved")
    assert import_configuration(moved.encode()) == ["Changed webhook crm: url, secret"]
    for mistake, complaint in [("events: [run.exploded]", "run.failed"), ("secret: short", "whsec_")]:
        with pytest.raises(BadFile, match=complaint):
            import_configuration(f"webhooks: [{{name: crm, url: '{hook.url}', {mistake}}}]".encode())
