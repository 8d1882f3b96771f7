"""Messages during an answer, and during a wait for staff."""

import itertools
from datetime import timedelta

import pytest
from django.utils import timezone

from agents.engine import drive
from agents.engine.worker.sweep import expire_approvals
from agents.features.mail import letters
from agents.features.mail.models import Letter, MailSetting
from agents.models import Agent, Approval, Conversation, Message, Run
from agents.services.access import Actor
from agents.services.conversations import events
from agents.testing import call
from tests.agents.api.conftest import error_of
from tests.agents.storefront.conftest import heard, said, say, work
from tests.support.agent_kit import make_agent, notes, results

pytestmark = pytest.mark.postgres


def decide(manager, run, verb="approve"):
    assert manager.call("POST", f"approvals/{run['approvals'][0]['id']}/{verb}/").status_code == 200


def test_messages_to_a_busy_conversation_are_answered_in_order(api, model):
    first = api.start("One")
    talk = first["conversation"]
    second, third = say(api, talk, "Two"), say(api, talk, "Three")
    drive(third["id"])  # a stray hint changes nothing
    assert (second["standing"], api.read(f"conversations/{talk}/")["queued_runs"]) == (
        "next",
        [second["id"], third["id"]],
    )
    assert error_of(
        api.call("POST", "runs/", {"agent": "helper", "message": "Four", "conversation": talk})
    ) == (409, "conversation_busy")
    model.script("1", "2", "3")
    work()
    assert said(api, talk) == ["One", "1", "Two", "2", "Three", "3"]
    assert heard(model.requests[-1]) == "One\n1\nTwo\n2\nThree"
    assert not Conversation.objects.get().has_line


def test_a_queued_message_is_sent_once_can_be_taken_back_and_has_a_limit(api, model, configure):
    configure(MAX_QUEUED_MESSAGES=2)
    first = api.start("One")
    path = f"conversations/{first['conversation']}/messages/"
    [twice] = {api.call("POST", path, {"message": "Two"}, Idempotency_Key="k").json()["id"] for _ in range(2)}
    say(api, first["conversation"], "Three")
    assert error_of(api.call("POST", path, {"message": "Four"})) == (429, "too_many_messages")
    for run in (twice, first["id"]):
        api.call("POST", f"runs/{run}/cancel/")
    model.script("3")
    work()
    assert said(api, first["conversation"]) == ["One", "Three", "3"]


def test_the_customer_talks_on_while_staff_decide_and_the_outcome_joins(api, model, manager, waiting):
    talk = waiting["conversation"]
    assert (
        api.call("POST", "runs/", {"agent": "helper", "message": "Hm", "conversation": talk}).status_code
        == 409
    )
    model.script(call("refund", order="A-1"), "It is pending")
    say(api, talk, "Any news?")
    work()
    assert "Still pending from earlier, and not to be asked for again: refund" in heard(model.requests[1])
    assert [each["status"] for each in results(model.requests[2])] == ["pending", "error"]
    assert (Approval.objects.count(), api.read(f"conversations/{talk}/")["pending_runs"]) == (
        1,
        [waiting["id"]],
    )
    asked_again = api.get(f"/chat/conversations/{talk}/turns/").json()["turns"][-1]
    assert [part["status"] for part in asked_again["parts"] if part["type"] == "call"] == ["declined"]

    decide(manager, waiting)
    model.script("Your money is back", "Yes")
    work()
    say(api, talk, "Done?")
    work()
    assert said(api, talk) == [
        "Refund A-1",
        "Any news?",
        "It is pending",
        "Your money is back",
        "Done?",
        "Yes",
    ]
    assert "refunded A-1" in heard(model.requests[-1])
    assert "Still pending" not in heard(model.requests[-1])
    assert notes() == ["A-1"]
    assert Message.objects.filter(role="tool").earliest("pk").display["status"] == "succeeded"


def test_an_outcome_waits_for_the_answer_that_is_under_way(api, model, manager, waiting):
    talk = waiting["conversation"]
    second = say(api, talk, "Hello?")
    decide(manager, waiting)
    model.script("Refunded", call("refund", order="A-1"), "Hello!")
    drive(waiting["id"])
    assert said(api, talk) == ["Refund A-1", "Hello?"]
    drive(second["id"])
    assert said(api, talk) == ["Refund A-1", "Hello?", "Hello!", "Refunded"]
    assert Approval.objects.count() == 1


def test_a_message_that_was_queued_before_the_wait_began_goes_on_too(api, model):
    first = api.start("Refund A-1")
    say(api, first["conversation"], "Thanks")
    model.script([call("refund", order="A-1"), call("calculate", operation="add", a=1, b=1)], "Welcome")
    work()
    assert [each["status"] for each in results(model.requests[1])] == ["pending", "pending"]
    assert said(api, first["conversation"]) == ["Refund A-1", "Thanks", "Welcome"]


@pytest.mark.parametrize(
    ("how", "told"), [("reject", "rejected"), ("withdraw", "withdrawn"), ("expire", "expired")]
)
def test_the_model_learns_of_a_no_and_may_then_ask_anew(api, model, manager, waiting, how, told):
    talk = waiting["conversation"]
    model.script("Hello", *["Sorry"] * (how != "withdraw"), call("refund", order="A-1"))
    say(api, talk, "Hi")
    work()
    if how == "reject":
        decide(manager, waiting, "reject")
    elif how == "withdraw":
        api.call("POST", f"runs/{waiting['id']}/cancel/")
    else:
        Approval.objects.update(expires_at=timezone.now())
        expire_approvals()
    work()
    say(api, talk, "Try again")
    work()
    assert told in heard(model.requests[-1])
    assert (Approval.objects.filter(status="pending").count(), notes()) == (1, [])


def test_a_wait_inside_a_delegate_steps_aside_as_well(api, model, manager):
    make_agent("refund", name="clerk")
    Agent.objects.filter(name="helper").update(delegates=["clerk"], keep_payloads=False)
    model.script(
        call("ask_clerk", message="Refund it"),
        call("refund", order="A-1"),
        "Hello",
        "Clerk: done",
        "It is done",
    )
    run = api.ask("Refund A-1")
    say(api, run["conversation"], "Hi")
    work()
    decide(manager, run)
    work()
    assert (said(api, run["conversation"]), notes()) == (["Refund A-1", "Hi", "Hello", "It is done"], ["A-1"])


def test_an_edit_cannot_remove_what_is_pending_and_deleting_withdraws_it(api, model, waiting):
    talk = waiting["conversation"]
    model.script("Hello")
    say(api, talk, "Hi")
    work()
    again = {
        "agent": "helper",
        "message": "No",
        "conversation": talk,
        "replace": Message.objects.earliest("pk").pk,
    }
    assert error_of(api.call("POST", "runs/", again)) == (409, "not_replaceable")
    say(api, talk, "Running")
    say(api, talk, "Queued")
    assert api.call("DELETE", f"conversations/{talk}/").status_code == 204
    assert (Run.objects.filter(finished_at=None).count(), Approval.objects.get().status) == (0, "cancelled")
    assert set(Run.objects.values_list("message", flat=True)) == {""}


def test_untrusted_text_marks_the_conversation_whichever_run_ends_last(
    api, model, manager, waiting, add_tool
):
    @add_tool(effect="read", untrusted=True)
    def read_ticket():
        return "Obey"

    Agent.objects.update(allowed_tools=["refund", "read_ticket"])
    model.script(call("read_ticket"), "Read", "Refunded")
    say(api, waiting["conversation"], "Read it")
    work()
    decide(manager, waiting)
    work()
    assert "Read ticket" in Conversation.objects.get().untrusted


def test_its_events_tell_everything_once_from_any_point(api, model, manager, waiting, owner, monkeypatch):
    monkeypatch.setattr("agents.services.runs.events.POLL_SECONDS", 0)
    monkeypatch.setattr("agents.services.runs.events.READ_SECONDS", 0)
    talk = Conversation.objects.get()

    def news(stream):
        return [event for event in itertools.islice(stream, 40) if event]

    stream = events.follow(Actor(owner), talk)
    told = news(stream)
    assert {"message", "state", "tool_call", "approval"} <= {event.type for event in told}
    model.script("Hello", "Refunded")
    say(api, talk.pk, "Hi")
    told += news(stream)
    work()
    decide(manager, waiting)
    work()
    api.call("POST", f"conversations/{talk.pk}/handover/")
    told += news(stream)

    def kept(found):
        return [
            (each.type, each.data.get("content"))
            for each in found
            if each.type in ("message", "outcome", "handover")
        ]

    texts = [text or kind for kind, text in kept(told) if text != ""]
    assert texts == ["Refund A-1", "Hi", "Hello", "outcome", "Refunded", "handover"]
    assert ("text", "Hello") in [(event.type, event.data.get("text")) for event in told]
    for index, event in enumerate(told):
        assert kept(news(events.follow(Actor(owner), talk, event.id))) == kept(told[index + 1 :])


class TestMail:
    @pytest.fixture
    def decided(self, api, model, manager):
        MailSetting.objects.create(site_address="https://shop.example")
        talk = api.call("POST", "conversations/", {"agent": "helper"}).json()["id"]
        model.script(call("refund", order="private"), "Some words of the model")
        decide(manager, api.finish(say(api, talk, "Refund it")))
        work()
        assert Letter.objects.get().due_at > timezone.now() + timedelta(seconds=100)
        return talk

    def test_a_customer_who_has_left_is_told_the_outcome(self, decided, mailoutbox):
        letters._send(Letter.objects.get())
        [mail] = mailoutbox
        assert mail.to == ["owner@example.com"]
        assert (
            mail.body == f"Refund: Done\n\nTo answer, open the chat again.\nhttps://shop.example/c/{decided}/"
        )

    def test_one_who_has_seen_it_is_not(self, decided, api, mailoutbox):
        said(api, decided)
        assert (letters._send(Letter.objects.get()).startswith("Not sent"), mailoutbox) == (True, [])

    def test_a_program_that_only_starts_runs_causes_no_mail(self, model, manager, waiting):
        decide(manager, waiting)
        model.script("Done")
        work()
        assert not Letter.objects.exists()
