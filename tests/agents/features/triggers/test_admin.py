import re
import uuid

import pytest
from django.contrib.admin.models import LogEntry

from agents.features.triggers import checking, starting
from agents.features.triggers.models import Trigger
from agents.models import Agent, Run
from agents.testing import ScriptedModel, call
from tests.agents.features.triggers.kit import NOTING, fresh, make_trigger, note, outcomes, page, press, work
from tests.support.agent_kit import grant, make_agent, notes

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]
LIST = "/admin/steward/trigger/"
FORM = {
    "name": "triage",
    "active": "on",
    "event": "create",
    "model": "shop.Ticket",
    "fields": ["subject", "message"],
    "agent": "sorter",
    "message": "Sort it.",
    "write_back-staff_notes": "note",
    "write_back-subject": "",
    "budget_period": "day",
}


def errors(reply):
    return reply.context["adminform"].form.errors if reply.status_code == 200 else {}


@pytest.fixture
def clerk(client, staff):
    """A client of someone on the staff who manages triggers and tickets."""
    rights = [f"steward.{action}_trigger" for action in ("add", "change", "delete")]
    client.force_login(grant(staff, *rights, "shop.change_ticket"))
    return client


def test_the_form_keeps_only_what_the_event_uses(boss, bot, superuser):
    assert errors(boss.post(f"{LIST}add/", FORM | {"run_as": bot.pk, "schedule": "nonsense"})) == {}
    trigger = Trigger.objects.get()
    assert (trigger.write_back, trigger.schedule) == ({"staff_notes": "note"}, "")
    assert (trigger.run_as, trigger.owner) == (bot, superuser)
    changed = FORM | {"run_as": bot.pk, "event": "schedule", "schedule": "0 8 * * 1", "filter": "{"}
    assert errors(boss.post(f"{LIST}{trigger.pk}/change/", changed)) == {}
    trigger = fresh(trigger)
    assert (trigger.model, trigger.fields, trigger.write_back, trigger.next_at.hour) == ("", [], {}, 8)
    assert "On a schedule: 0 8 * * 1" in boss.get(LIST).text


@pytest.mark.parametrize(
    ("given", "field", "text"),
    [
        ({"fields": []}, "fields", "required"),
        ({"model": "auth.Group"}, "model", "valid choice"),
        ({"filter": "[1]"}, "filter", "Give fields with their values"),
        ({"filter": "{"}, "filter", "not valid JSON"),
        ({"write_back-id": "note"}, "write_back", "cannot be written"),
        ({"mail_to": "a@example.com\nb"}, "mail_to", "“b” is not an email address"),
        ({"mail_to": "a@example.com; b at example.com"}, "mail_to", "“b at example.com” is not"),
        ({"model": "host.Topic", "fields": ["name"], "write_back-staff_notes": ""}, "model", "bot needs"),
        ({"event": "schedule", "schedule": "often"}, "schedule", "five parts"),
        ({"run_as": ""}, "run_as", "required"),
        ({"budget_tokens": "9" * 30}, "budget_tokens", "less than"),
    ],
)
def test_a_mistake_is_shown_at_its_field_and_the_rest_is_kept(boss, bot, given, field, text):
    reply = boss.post(f"{LIST}add/", FORM | {"run_as": bot.pk} | given)
    assert text in " ".join(errors(reply)[field])
    assert "Sort it." in reply.text


@pytest.mark.parametrize(
    "typed",
    [
        "a@example.com, b@example.com",
        "a@example.com;b@example.com;",
        "a@example.com b@example.com",
        "a@example.com,\r\nb@example.com, a@example.com",
        '"Lee, Ann" <a@example.com>; Bo Ek <b@example.com>',
    ],
)
def test_addresses_are_taken_as_people_type_them(boss, bot, typed):
    assert errors(boss.post(f"{LIST}add/", FORM | {"run_as": bot.pk, "mail_to": typed})) == {}
    assert Trigger.objects.get().mail_to == ["a@example.com", "b@example.com"]


@pytest.mark.parametrize("address", [LIST, "/admin/steward_tools/modelsource/"])
def test_the_frameworks_own_tables_are_not_offered(boss, address):
    text = boss.get(f"{address}add/").text
    assert ('value="shop.Ticket"' in text, "contenttypes." in text) == (True, False)


def test_the_pickers_follow_the_model_and_the_agents_output(boss, bot):
    Agent.objects.update(output_schema={"type": "object", "properties": {"team": {"type": "string"}}})
    text = boss.get(f"{LIST}add/?model=shop.Ticket&agent=sorter").text
    assert 'name="fields" value="subject"' in text
    assert re.search(r'name="write_back-staff_notes".*?<option value="team">', text, re.DOTALL)
    assert (
        "password"
        not in boss.get(f"{LIST}add/?model=auth.User").context["adminform"].form["fields"].as_widget()
    )


def test_the_next_times_are_shown_in_the_chosen_zone(boss):
    lines = boss.get(f"{LIST}times/", {"schedule": "0 8 * * 1", "timezone": "Asia/Jakarta"}).json()["lines"]
    assert [bool(re.fullmatch(r"Mon .*, 08:00 WIB", line)) for line in lines] == [True] * 5
    assert (
        "time zone"
        in boss.get(f"{LIST}times/", {"schedule": "0 8 * * 1", "timezone": "x"}).json()["lines"][0]
    )


def test_a_secret_is_shown_once_also_after_a_double_click_and_can_be_replaced(boss, bot):
    form = FORM | {"run_as": bot.pk, "event": "request", "form_token": "t"}
    first, second = (boss.post(f"{LIST}add/", form) for _ in range(2))
    trigger = Trigger.objects.get()
    secret, address = checking.secret_of(trigger), f"{LIST}{trigger.pk}/change/"
    assert first.context["secret"] == second.context["secret"] == secret
    assert "http://testserver/triggers/triage/" in first.text
    assert secret not in boss.get(address).text
    assert boss.post(address, form | {"form_token": "u"}).status_code == 302
    assert checking.secret_of(fresh(trigger)) == secret
    replaced = boss.post(address, form | {"form_token": "v", "replace_secret": "on"}).context["secret"]
    assert checking.secret_of(fresh(trigger)) == replaced != secret
    boss.post(address, form | {"given_secret": "the-senders-own-long-secret"})
    assert checking.secret_of(fresh(trigger)) == "the-senders-own-long-secret"


def test_only_a_superuser_chooses_someone_else(clerk, staff, bot):
    assert errors(clerk.post(f"{LIST}add/", FORM | {"run_as": bot.pk})) == {}
    trigger = Trigger.objects.get()
    assert errors(clerk.post(f"{LIST}{trigger.pk}/change/", FORM | {"run_as": bot.pk})) == {}
    assert fresh(trigger).run_as == staff


def test_staff_cannot_reach_rows_or_fields_that_they_may_not_see(clerk, bot):
    assert "model" in errors(clerk.post(f"{LIST}add/", FORM | {"model": "host.Topic", "fields": ["name"]}))
    reply = clerk.post(f"{LIST}add/", FORM | {"filter": '{"customer__email__gt": "m"}'})
    assert errors(reply) == {"filter": ["Only a superuser can filter by customer__email."]}


def test_someone_elses_trigger_can_be_seen_but_not_steered_or_read(clerk, bot, new_ticket):
    trigger = make_trigger(bot, **NOTING)
    ticket = new_ticket("A private subject")
    with ScriptedModel(note("A private note")):
        work()
    assert "Sort it." in clerk.get(f"{LIST}{trigger.pk}/change/").text
    assert clerk.post(f"{LIST}{trigger.pk}/change/", FORM).status_code == 403
    assert clerk.post(f"{LIST}{trigger.pk}/delete/", {"post": "yes"}).status_code == 403
    clerk.post(LIST, {"action": "delete_selected", "_selected_action": trigger.pk, "post": "yes"})
    for button in ("try", "run", "resume", "retry", "discard"):
        assert press(clerk, trigger, button, row=ticket.pk).status_code == 403
    text = clerk.get(page(trigger)).text
    assert ("Succeeded" in text, "private" in text) == (True, False)
    Trigger.objects.update(run_as=clerk.session["_auth_user_id"])  # it was still read as someone else
    assert "private note" not in clerk.get(page(trigger)).text


def test_a_trigger_that_is_broken_can_be_switched_off(boss, bot):
    trigger = make_trigger(bot, **NOTING)
    Agent.objects.all().delete()
    form, address = FORM | {"run_as": bot.pk}, f"{LIST}{trigger.pk}/change/"
    assert "deleted or inactive" in errors(boss.post(address, form))["agent"][0]
    assert errors(boss.post(address, form | {"active": ""})) == {}
    assert not fresh(trigger).active


def test_a_form_that_was_open_meanwhile_does_not_undo_anothers_edit(boss, bot):
    address = f"{LIST}{make_trigger(bot, **NOTING).pk}/change/"
    form = FORM | {"run_as": bot.pk, "opened_with": boss.get(address).context["opened_with"]}
    Trigger.objects.update(write_back={"team": "team"})
    assert list(errors(boss.post(address, form))) == ["write_back"]


def test_with_many_users_the_form_does_not_list_them_all(boss, bot, monkeypatch):
    monkeypatch.setattr("agents.features.triggers.admin.triggers.MOST_USERS_LISTED", 1)
    assert "vForeignKeyRawIdAdminField" in boss.get(f"{LIST}add/").text


def test_the_page_needs_a_permission(client, staff, bot):
    client.force_login(staff)
    assert client.get(page(make_trigger(bot, **NOTING))).status_code == 403


def test_a_trial_shows_the_values_and_changes_nothing(boss, bot, new_ticket, sent, mailoutbox):
    make_agent("note", name="writer", guard_untrusted=False)
    ticket = new_ticket("<i>Late</i>")
    trigger = make_trigger(bot, agent="writer", active=False, mail_to=["a@example.com"], **NOTING)
    with ScriptedModel(call("note", text="Real"), note("<b>Shipping</b>")):
        press(boss, trigger, "try", row=ticket.pk)
        work()
    text = boss.get(page(trigger)).text
    assert "Would change: Staff notes." in text
    assert ("&lt;b&gt;Shipping" in text, "<b>Shipping" in text, "<i>Late" in text) == (True, False, False)
    assert (fresh(ticket).staff_notes, notes(), mailoutbox, LogEntry.objects.count()) == ("", [], [], 0)


def test_run_now_runs_once_for_a_double_click(boss, bot, new_ticket):
    ticket = new_ticket()
    trigger, token = make_trigger(bot, **NOTING), uuid.uuid4()
    with ScriptedModel(note("Shipping")):
        for _ in range(2):
            press(boss, trigger, "run", key=ticket.pk, token=token)
            work()
    assert (fresh(ticket).staff_notes, Run.objects.count()) == ("Shipping", 1)


def test_a_bad_row_or_body_is_refused_and_kept(boss, bot):
    trigger, hook = make_trigger(bot, **NOTING), make_trigger(bot, "hook", event="request")
    for key in ("", "abc", "999", "9" * 40):
        assert "Choose a row" in press(boss, trigger, "run", key=key).text
    text = press(boss, hook, "try", body="{order").text
    assert ("not valid JSON" in text, "{order</textarea>" in text, outcomes()) == (True, True, [])


def test_one_that_came_without_a_secret_says_so_until_it_is_saved(boss, bot):
    trigger = make_trigger(bot, event="request")
    form = f"{LIST}{trigger.pk}/change/"

    def warnings():
        return ["no secret" in boss.get(each).text.lower() for each in (LIST, form, page(trigger))]

    assert warnings() == [True] * 3
    boss.post(form, FORM | {"event": "request", "run_as": bot.pk})
    assert warnings() == [False] * 3


def test_deleting_says_what_work_is_lost(boss, bot, new_ticket):
    trigger = make_trigger(bot, **NOTING)
    new_ticket()
    starting.start_waiting()
    new_ticket(), new_ticket()
    for reply in (
        boss.get(f"{LIST}{trigger.pk}/delete/"),
        boss.post(LIST, {"action": "delete_selected", "_selected_action": trigger.pk}),
    ):
        assert "Firings that have not started: 2" in reply.text
        assert "Runs under way, which are cancelled: 1" in reply.text
