from io import StringIO

import pytest
from django.core.files.base import ContentFile
from django.core.management import CommandError, call_command

import agents
from agents.models import Approval, Attachment, Conversation, Run, Snapshot, Spending
from agents.retention import erasing
from agents.retention.purging import purge
from agents.services.access import Actor
from agents.services.conversations import files, messages
from agents.services.runs import describing, outcomes
from agents.services.runs.events import follow
from agents.testing import ScriptedModel, call
from tests.agents.retention.traces import age, eventful_run, run_with_unknown_outcome, where
from tests.support.agent_kit import make_agent

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


def test_nothing_expires_until_a_period_is_set(owner, sent):
    eventful_run(owner)
    before = where("private")
    age(5000)
    assert not any(purge().values())
    assert where("private") == before


def test_old_payloads_go_while_costs_and_decisions_stay(owner, sent, configure):
    run = eventful_run(owner, data={"note": "private-data"})
    spent, usage = list(Spending.objects.values()), run.usage
    configure(KEEP_PAYLOADS_DAYS=30)
    age(29)
    assert not any(purge().values())
    age(2)
    assert purge()["Payloads of runs"] == 1

    kept = {"Run.message", "Run.answer", "Approval.reason", "Attachment.text", "Conversation.title"}
    assert where("private") == kept | {"Message.content", "Message.extra"}
    assert where("private-address") == set()
    assert run.children.values_list("message", "answer").get() == ("", "")
    assert not Snapshot.objects.filter(runs=None).exists()
    run.refresh_from_db()
    assert (list(Spending.objects.values()), run.usage) == (spent, usage)
    decision = Approval.objects.get()
    assert (decision.tool, decision.status, decision.decided_by_name) == ("mail", "approved", "owner")
    assert not any(purge(dry_run=True).values())


def test_a_purged_run_can_be_read_and_its_conversation_goes_on(owner, superuser, sent, configure):
    run = eventful_run(owner)
    configure(KEEP_PAYLOADS_DAYS=1)
    age(2)
    purge()
    run, reader = Run.objects.get(pk=run.pk), Actor(superuser)
    for each in Run.objects.all():
        steps = describing.steps_of(each)
        assert "private" not in str([describing.describe_step(reader, step, steps) for step in steps])
    told = [event for event in follow(reader, run) if event]
    assert [event.data["text"] for event in told if event.type == "text"] == ["private-answer"]
    shown = messages.describe_messages(Actor(owner), list(run.conversation.messages.order_by("offset")))
    assert [message["role"] for message in shown] == ["user", "assistant", "tool", "assistant"]
    with ScriptedModel("More.") as model:
        agents.run("helper", "Go on.", user=owner, conversation=run.conversation)
    assert all(f"private-{word}" in str(model.requests[0].messages) for word in ("file", "report", "answer"))


@pytest.mark.parametrize("stateless", [False, True])
def test_the_conversation_period_removes_all_text(owner, sent, configure, stateless):
    eventful_run(owner, stateless=stateless)
    configure(KEEP_CONVERSATIONS_DAYS=30)
    age(31)
    purge()
    assert where("private") == set()
    assert (Run.objects.count(), Conversation.objects.count()) == (2, 0)
    assert not any(purge(dry_run=True).values())


def test_a_conversation_with_an_unfinished_run_is_left_alone(owner, sent, configure):
    make_agent("mail")
    with ScriptedModel(call("mail", to="private-address")):
        run = agents.run("helper", "Mail it.", user=owner)
    configure(KEEP_CONVERSATIONS_DAYS=1, KEEP_PAYLOADS_DAYS=1)
    age(5)
    assert not any(purge().values())
    assert run.approvals[0].arguments == {"to": "private-address"}


@pytest.mark.parametrize("period", ["KEEP_PAYLOADS_DAYS", "KEEP_CONVERSATIONS_DAYS"])
def test_an_unknown_outcome_keeps_its_arguments_until_it_is_settled(
    owner, superuser, sent, configure, period
):
    step = run_with_unknown_outcome(owner)
    configure(**{period: 1})
    age(2)
    purge()
    assert where("private-address") == {"Step.input"}
    assert not any(purge().values())
    outcomes.settle_outcome(Actor(superuser), step.pk, happened=True)
    purge()
    assert where("private-address") == set()


def test_uploads_that_were_never_sent_expire(owner, sent, configure):
    eventful_run(owner)
    files.upload(Actor(owner), ContentFile(b"old", name="old.txt"))
    age(2)
    files.upload(Actor(owner), ContentFile(b"new", name="new.txt"))
    configure(KEEP_PAYLOADS_DAYS=1e-9)
    purge()
    assert sorted(Attachment.objects.values_list("name", flat=True)) == ["new.txt", "notes.txt"]


def test_the_command_counts_first_and_then_works_through_every_batch(owner, configure, monkeypatch):
    def steward(*arguments):
        call_command("steward", "purge", *arguments, stdout=(out := StringIO()))
        return out.getvalue()

    monkeypatch.setattr(erasing, "BATCH", 2)
    make_agent()
    with ScriptedModel(*["private"] * 10):
        for stateless in [True, False] * 5:
            agents.run("helper", "private", user=owner, stateless=stateless)
    age(2)
    assert "Nothing expires" in steward()
    for wrong in (-1, 0, "30", True):
        configure(KEEP_CONVERSATIONS_DAYS=wrong)
        with pytest.raises(CommandError, match="nothing is purged"):
            steward()
    configure(KEEP_CONVERSATIONS_DAYS=1)
    counts = "  Conversations: 5\n  Bulk runs: 0\n  Text of runs outside a conversation: 5\n"
    assert counts in steward("--dry-run")
    assert Conversation.objects.count() == 5
    assert counts in steward()
    assert where("private") == set()
