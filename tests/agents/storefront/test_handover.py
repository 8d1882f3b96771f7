import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connections
from django.utils import timezone
from django.utils.html import strip_tags

import agents
from agents.errors import Conflict
from agents.features.handover import staff as desk
from agents.features.handover import taking
from agents.features.handover.models import Handover, StaffNote
from agents.features.mail import letters
from agents.features.mail.models import Letter
from agents.features.webhooks.models import Webhook, WebhookDelivery
from agents.models import Agent, Budget, Conversation, Run, RunTotal
from agents.services.access import Actor
from agents.testing import call, fail
from tests.agents.admin.pages import words
from tests.agents.api.conftest import error_of, grant, logged_in, with_key
from tests.agents.storefront.conftest import heard, said, say, work
from tests.support.agent_kit import notes, results

pytestmark = pytest.mark.postgres

INBOX = "/admin/steward/handover/"


@pytest.fixture
def handed(guest, model, manager):
    """A visitor's conversation, which the agent has handed over; and the hand-over's path."""
    model.script(["One moment.", call("hand_over", reason="Wants a <b>discount</b>")])
    run = guest.ask("Can I get a discount?")
    assert (run["status"], [each["code"] for each in run["notices"]]) == ("succeeded", ["handed_over"])
    return run["conversation"], f"handovers/{Handover.objects.get().pk}/"


def test_staff_answer_while_the_agent_is_silent_and_it_then_knows_what_was_said(
    guest, model, manager, handed
):
    talk, path = handed
    [listed] = manager.read("handovers/")["results"]
    assert (listed["status"], listed["cause"], listed["reason"]) == (
        "waiting",
        "agent",
        "Wants a <b>discount</b>",
    )
    assert say(guest, talk, "Anyone?")["status"] == "succeeded"
    assert (
        guest.call("POST", "runs/", {"agent": "helper", "message": "Hi", "conversation": talk}).status_code
        == 409
    )
    work()
    for _ in range(2):
        reply = manager.call("POST", f"{path}reply/", {"message": "Use SAVE10"}, Idempotency_Key="k")
        manager.call("POST", f"{path}notes/", {"message": "Haggles a lot"}, Idempotency_Key="k")
    assert (reply.status_code, StaffNote.objects.count(), len(model.requests)) == (201, 1, 1)
    assert guest.read(f"conversations/{talk}/messages/")["results"][-1]["author"] == "Front Desk"
    assert [manager.call("POST", f"{path}close/").json()["status"] for _ in range(2)] == ["closed"] * 2
    assert error_of(manager.call("POST", f"{path}reply/", {"message": "Late"})) == (409, "handover_closed")

    model.script(call("hand_over", reason="wants a <b>discount</b>"), "The code is SAVE10")
    say(guest, talk, "Which code?")
    work()
    assert said(guest, talk) == [
        "Can I get a discount?",
        "One moment.",
        "Anyone?",
        "Use SAVE10",
        "Which code?",
        "The code is SAVE10",
    ]
    for expected in ("Anyone?", "Front Desk, of the staff", "Use SAVE10", "Do not hand over again"):
        assert expected in heard(model.requests[1])
    assert Handover.objects.count() == 1
    seen = [
        heard(model.requests[-1]),
        *(guest.call("GET", f"/chat/conversations/{talk}/{each}").text for each in ("turns/", "export.json")),
    ]
    assert not any("Haggles" in text for text in seen)
    assert "Which code?" not in str(manager.read(f"{path}messages/"))


def test_the_permission_opens_nothing_else(api, model, manager, handed):
    model.script("Private")
    other = api.ask()
    for path in (
        f"conversations/{other['conversation']}/messages/",
        f"runs/{other['id']}/",
        f"conversations/{handed[0]}/",
    ):
        assert manager.call("GET", path).status_code == 404
    assert error_of(manager.call("POST", "handovers/", {"conversation": other["conversation"]})) == (
        403,
        "forbidden",
    )
    assert error_of(api.call("GET", "handovers/")) == (403, "scope_missing")


def test_stepping_in_silences_an_answer_in_the_middle_and_passes_on_what_was_queued(api, model, superuser):
    run = api.start("One")
    say(api, run["conversation"], "Two")

    def interrupted(request):
        desk.step_in(Actor(superuser), run["conversation"])
        return "Too late"

    model.script(interrupted)
    work()
    assert said(api, run["conversation"]) == ["One", "Two"]
    assert api.read(f"conversations/{run['conversation']}/")["handover"] == "claimed"
    assert not Letter.objects.exists()


def test_an_approval_outlasts_a_hand_over_and_the_agent_stays_silent_about_it(api, model, manager, waiting):
    talk = waiting["conversation"]
    assert {api.call("POST", f"conversations/{talk}/handover/").json()["handover"] for _ in range(2)} == {
        "waiting"
    }
    manager.call("POST", f"approvals/{waiting['approvals'][0]['id']}/approve/")
    model.script("Refunded!")
    work()
    assert (notes(), said(api, talk), Handover.objects.count()) == (["A-1"], ["Refund A-1"], 1)
    outcome = api.read(f"/chat/conversations/{talk}/turns/")["turns"][-1]
    assert [(part["label"], part["status"]) for part in outcome["parts"]] == [("Refund", "succeeded")]


@pytest.mark.parametrize("cause", ["provider", "budget"])
def test_an_agent_that_fails_hands_over_but_not_twice_for_that(api, model, manager, cause):
    Agent.objects.update(hand_over_on_failure=True)
    if cause == "budget":
        Budget.objects.create(scope="site", tokens=0)
    else:
        model.script(*(fail("provider_auth") for _ in range(2)))
    run = api.start("One")
    say(api, run["conversation"], "Two")
    work()
    handover = Handover.objects.get()
    assert (handover.cause, handover.reason) == ("failure", Run.objects.get(pk=run["id"]).error_message)
    assert said(api, run["conversation"]) == ["One", "Two"]
    manager.call("POST", f"handovers/{handover.pk}/close/")
    assert api.finish(say(api, run["conversation"], "Three"))["status"] == "failed"
    assert Handover.objects.count() == 1


def test_there_is_no_hand_over_without_staff_or_a_conversation(api, model, owner):
    model.script(call("hand_over", reason="Why"), "Write to us", "Hello")
    api.ask(stateless=True)
    assert results(model.requests[1])[0]["status"] == "error"
    Agent.objects.update(allowed_tools=[])
    talk = agents.run("helper", "Hi", user=owner).conversation_id
    assert error_of(api.call("POST", f"conversations/{talk}/handover/")) == (404, "no_staff")
    assert not Handover.objects.exists()


def test_a_sites_own_tool_of_that_name_keeps_working(api, model, add_tool):
    @add_tool(effect="read")
    def hand_over(reason: str):
        return "the site's own"

    model.script(call("hand_over", reason="Why"), "Done")
    assert (api.ask()["answer"], Handover.objects.count()) == ("Done", 0)


def test_staff_hear_by_mail_and_webhook_without_the_customers_words(guest, model, manager, mailoutbox):
    Webhook.objects.create(name="desk", url="https://example.com/", events=["handover.requested"])
    for _ in range(2):
        talk = guest.call("POST", "conversations/", {"agent": "helper"}).json()["id"]
        guest.call("POST", f"conversations/{talk}/handover/", {"reason": "private"})
    letters._send(Letter.objects.get())
    [mail] = mailoutbox
    assert (mail.to, mail.subject) == (["staff@example.com"], "2 conversations wait for a person")
    delivery = WebhookDelivery.objects.latest("created_at")
    assert (delivery.data["conversation"], delivery.data["cause"]) == (talk, "customer")
    assert "private" not in mail.body + str(delivery.data)


def test_if_nobody_comes_the_customer_is_told_and_gets_the_reply_by_mail(guest, manager, handed, mailoutbox):
    talk, path = handed
    taking.tell_those_who_wait()
    assert guest.read(f"conversations/{talk}/")["handover"] == "waiting"
    Handover.objects.update(waiting_since=timezone.now() - timedelta(minutes=6))
    for _ in range(2):
        taking.tell_those_who_wait()
    turns = guest.read(f"/chat/conversations/{talk}/turns/")["turns"]
    assert [turn["event"]["event"] for turn in turns[1:]] == ["handed_over", "overdue"]
    leave = f"conversations/{talk}/address/"
    assert error_of(guest.call("POST", leave, {"email": "a@example.com\nBcc: b@example.com"})) == (
        400,
        "invalid_email",
    )
    assert guest.call("POST", leave, {"email": " guest@example.com "}).status_code == 204
    for text in ("Sorry for the wait", "Use SAVE10"):
        manager.call("POST", f"{path}reply/", {"message": text})
    letters._send(Letter.objects.get(conversation=talk))
    assert mailoutbox[0].to == ["guest@example.com"]
    assert mailoutbox[0].body.startswith("Front Desk:\nSorry for the wait\n\nFront Desk:\nUse SAVE10")


def test_the_customer_can_stop_waiting_until_someone_has_joined(guest, manager, handed, staff):
    talk, path = handed
    manager.call("POST", f"{path}claim/")
    assert error_of(guest.call("DELETE", f"conversations/{talk}/handover/")) == (409, "already_claimed")
    staff.delete()  # which puts it back among those that wait
    assert guest.read(f"conversations/{talk}/")["handover"] == "waiting"
    assert guest.call("DELETE", f"conversations/{talk}/handover/").status_code == 204
    assert guest.read(f"conversations/{talk}/")["handover"] is None


def test_a_colleague_cannot_answer_until_it_is_put_back(manager, handed, teammate):
    colleague, path = with_key(grant(teammate, "handle_handover"), "handover"), handed[1]
    manager.call("POST", f"{path}claim/")
    refusals = [
        colleague.call("POST", f"{path}{verb}/", body)
        for verb, body in (("claim", None), ("reply", {"message": "Hi"}), ("close", None))
    ]
    assert [reply.status_code for reply in refusals] == [409, 409, 403]
    assert colleague.call("POST", f"{path}release/").json()["status"] == "waiting"
    assert colleague.call("POST", f"{path}claim/").json()["claimed_by"] == "teammate"


@pytest.mark.django_db(transaction=True)
def test_of_many_who_claim_at_once_one_succeeds(owner, django_user_model):
    handover = taking.hand_over(Conversation.objects.create(user=owner, agent="a").pk, "customer")
    people = [django_user_model.objects.create(username=f"s{n}", is_superuser=True) for n in range(6)]
    together = threading.Barrier(len(people))

    def claim(user):
        together.wait()
        try:
            return desk.claim(Actor(user), handover.pk).claimed_by == user
        except Conflict:
            return False
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(people)) as pool:
        assert sum(pool.map(claim, people)) == 1


def test_deleting_the_conversation_takes_its_text_from_staff(guest, manager, handed):
    talk, path = handed
    manager.call("POST", f"{path}notes/", {"message": "A note"})
    guest.call("DELETE", f"conversations/{talk}/")
    assert (manager.read("handovers/?status=all")["results"], StaffNote.objects.count()) == ([], 0)
    assert list(Handover.objects.values_list("reason", flat=True)) == [""]


def test_the_admin_shows_text_as_text_keeps_a_draft_and_serves_the_customers_files(
    api, model, staff, manager, teammate, settings, tmp_path
):
    settings.MEDIA_ROOT = tmp_path
    sent, unsent = (
        api.call("POST", "uploads/", form={"file": SimpleUploadedFile("a.txt", b"receipt")}).json()["id"]
        for _ in range(2)
    )
    model.script(call("hand_over", reason="<script>x</script>"))
    talk = api.ask("<img src=x>")["conversation"]
    say(api, talk, "Here", attachments=[sent])
    client, key = logged_in(staff), Handover.objects.get().pk
    address = f"{INBOX}{key}/change/"
    for page in (client.get(INBOX).text, client.get(address).text):
        assert ("&lt;script&gt;x" in page, "<img src=x>" in page) == (True, False)
    assert "Pass to a person: Succeeded" in words(client.get(address))
    assert [client.get(f"{INBOX}{key}/files/{each}/").status_code for each in (sent, unsent)] == [200, 404]
    desk.claim(Actor(grant(teammate, "handle_handover")), key)
    refused = client.post(address, {"action": "reply", "message": "My long reply"}).text
    assert ("Teammate has claimed" in refused, "My long reply</textarea>" in refused) == (True, True)
    staff.user_permissions.clear()
    assert {client.get(each).status_code for each in (INBOX, address)} == {403}


def test_the_dashboard_counts_conversations_people_waits_and_ratings(api, model, manager, handed, boss):
    model.script("One", "Two", "Three", "Again")
    runs = [api.ask() for _ in range(3)]
    api.ask(conversation=runs[0]["conversation"])
    for run, rating in [(runs[0], "up"), (runs[1], "up"), (runs[1], "down"), (runs[2], "up"), (runs[2], "")]:
        api.call("POST", f"runs/{run['id']}/feedback/", {"rating": rating})
    Handover.objects.update(claimed_at=Handover.objects.get().created_at + timedelta(seconds=90))
    text = " ".join(strip_tags(boss.get("/admin/steward/").text.replace("<", " <")).split())
    for tile in (
        "Conversations 4 Cost of each: $0.00",
        "Needed no person 75.0%",
        "Typical wait for staff 90.0 s",
        "Rated good 50.0% Ratings: 2",
    ):
        assert tile in text


@pytest.mark.parametrize("change", [lambda rows: rows.update(active=False), lambda rows: rows.delete()])
def test_staff_can_be_reached_though_the_agent_is_gone(guest, model, manager, handed, change):
    talk, path = handed
    change(Agent.objects.all())
    assert say(guest, talk, "Still there?")["status"] == "succeeded"
    assert said(guest, talk)[-1] == "Still there?"
    manager.call("POST", f"{path}close/")
    reply = guest.call("POST", f"conversations/{talk}/messages/", {"message": "And now?"})
    assert (reply.status_code, reply.json()["error"]["code"]) == (404, "agent_not_found")
    assert len(model.requests) == 1


def test_a_conversation_that_began_with_a_person_is_counted_once(guest, model, manager):
    talk = guest.call("POST", "conversations/", {"agent": "helper"}).json()["id"]
    guest.call("POST", f"conversations/{talk}/handover/", {})
    assert RunTotal.objects.get().conversations == 1
    guest.call("DELETE", f"conversations/{talk}/handover/")
    model.script("Hello")
    guest.ask(conversation=talk)
    assert sum(RunTotal.objects.values_list("conversations", flat=True)) == 1
