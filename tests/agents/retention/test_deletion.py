import threading

import pytest
from django.db import transaction
from django.db.models.signals import pre_delete
from django.urls import reverse

import agents
from agents.definitions.spec import AgentSpec
from agents.models import Approval, Attachment, Conversation, Run, Spending
from agents.services.access import Actor
from agents.services.access.keys import create_key
from agents.services.runs.starting import RunRequest, create_run
from agents.testing import ScriptedModel, call, finish
from tests.agents.retention.traces import eventful_run, where
from tests.support.agent_kit import make_agent
from tests.support.services import wait_until

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres]


@pytest.mark.parametrize("route", ["user", "users", "admin", "conversations", "rest"])
def test_deletion_by_any_route_leaves_no_text_and_no_file(owner, superuser, sent, client, route):
    run = eventful_run(owner)
    file = Attachment.objects.get().file
    _, secret = create_key(Actor(owner), owner, name="", scopes=["run"], agents=[], expires_at=None)
    assert file.storage.exists(file.name)
    match route:
        case "user":
            owner.delete()
        case "users":
            type(owner).objects.filter(pk=owner.pk).delete()
        case "admin":
            client.force_login(superuser)
            client.post(reverse("admin:auth_user_delete", args=[owner.pk]), {"post": "yes"})
        case "conversations":
            Conversation.objects.all().delete()
        case "rest":
            url = f"/api/v1/conversations/{run.conversation_id}/"
            client.delete(url, headers={"Authorization": f"Bearer {secret}"})
    assert where("private") == set()
    assert not file.storage.exists(file.name)
    assert sum(Spending.objects.values_list("calls", flat=True)) == 4


def test_a_deletion_that_is_rolled_back_loses_nothing(owner, sent):
    eventful_run(owner)
    before, file = where("private"), Attachment.objects.get().file
    with transaction.atomic():
        owner.delete()
        transaction.set_rollback(True)
    assert where("private") == before
    assert file.storage.exists(file.name)


def test_a_file_stays_for_the_other_conversation_that_has_it(owner, sent):
    first, file = eventful_run(owner), Attachment.objects.get()
    with ScriptedModel("Read."):
        second = agents.run("helper", "Again.", user=owner, attachments=[file])
    first.conversation.delete()
    assert file.file.storage.exists(file.file.name)
    assert second.messages.count() == 2
    second.conversation.delete()
    assert not file.file.storage.exists(file.file.name)


def test_the_run_that_titled_a_conversation_is_erased_with_it(owner):
    mine, other = (Conversation.objects.create(user=owner, agent="helper") for _ in range(2))
    spec = AgentSpec(name="helper", audience="users", action="title")
    for conversation, text in [(mine, "private"), (other, "unrelated")]:
        data = {"conversation": str(conversation.pk), "replaces": ""}
        request = RunRequest(agent=spec, message=text, data=data, stateless=True, via="title")
        create_run(Actor(owner), request)
    mine.delete()
    assert (where("private"), where("unrelated")) == (set(), {"Run.message"})


def test_waiting_and_queued_runs_never_go_on_without_their_user(owner, teammate, sent):
    def audit(**_):
        """A listener on every model, which makes Django list the rows to delete beforehand."""

    make_agent("mail")
    with ScriptedModel(call("mail", to="private-address")):
        waiting = agents.run("helper", "private", user=owner)
    queued = create_run(Actor(owner), RunRequest(agent="helper", message="private"))
    others = create_run(Actor(teammate), RunRequest(agent="helper", message="Hello"))
    pre_delete.connect(audit)
    try:
        owner.delete()
    finally:
        pre_delete.disconnect(audit)
    assert [finish(run).status for run in (waiting, queued)] == ["cancelled", "cancelled"]
    assert (Approval.objects.get().status, sent, where("private")) == ("cancelled", [], set())
    assert Run.objects.values_list("status", "message").get(pk=others.pk) == ("queued", "Hello")


def test_a_running_run_writes_nothing_after_its_user_is_gone(owner):
    asked, deleted = threading.Event(), threading.Event()

    def slow(request):
        asked.set()
        deleted.wait(20)
        return "private-answer"

    make_agent()
    with ScriptedModel(slow):
        run = agents.start("helper", "private-question", user=owner)
        assert asked.wait(20)
        owner.delete()
        deleted.set()
        wait_until(lambda: all(thread.name != "steward-run" for thread in threading.enumerate()))
    run.refresh_from_db()
    assert (run.status, run.user, where("private")) == ("cancelled", None, set())
