"""Failures, budgets and lost rights."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents.features.triggers import pausing, starting, upkeep
from agents.features.triggers.models import Firing, Trigger
from agents.models import Agent, Budget, Run
from agents.retention.purging import purge
from agents.testing import ScriptedModel, call, fail
from examples.shop.admin import TicketAdmin
from examples.shop.models import Ticket
from tests.agents.features.triggers.kit import (
    NOTING,
    ON_TICKETS,
    fresh,
    make_trigger,
    note,
    outcomes,
    page,
    press,
    work,
)
from tests.host.models import Topic
from tests.support.agent_kit import grant, make_agent

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]
REFUSAL = fail("provider_auth")


def test_it_pauses_after_failures_in_a_row_tells_its_owner_and_loses_no_row(
    bot, new_ticket, configure, superuser, boss, mailoutbox
):
    configure(MAX_TRIGGER_FAILURES=2, MAX_TRIGGER_RUNS=1)
    trigger = make_trigger(bot, owner=superuser, **NOTING)
    for _ in range(5):
        new_ticket()
    with ScriptedModel(REFUSAL, note("Fine"), REFUSAL, REFUSAL):
        work()
    new_ticket()
    trigger.save()  # a form that was open meanwhile does not resume it
    work()
    assert outcomes() == ["failed", "succeeded", "failed", "failed", "waiting", "waiting"]
    pausing.look_after()
    pausing.look_after()
    [mail] = mailoutbox
    assert (mail.to, mail.subject) == (["superuser@example.com"], "The trigger “triage” is paused")
    assert "2 firings failed in a row." in mail.body
    assert "The trigger “triage” is paused. 2 firings failed" in boss.get("/admin/steward/").text
    assert [finding.level for finding in upkeep.check()] == ["warning"]

    press(boss, trigger, "resume")
    assert "Back in line: 3." in press(boss, trigger, "retry").text
    assert "Back in line: 0." in press(boss, trigger, "retry").text
    with ScriptedModel(*[note("Fine")] * 5):
        work()
    assert Ticket.objects.filter(staff_notes="Fine").count() == 6


def test_a_run_that_has_acted_is_not_retried(bot, new_ticket, boss, sent):
    make_agent("note", name="writer", guard_untrusted=False)
    trigger = make_trigger(bot, agent="writer", **ON_TICKETS)
    new_ticket()
    with ScriptedModel(call("note", text="Once"), REFUSAL):
        work()
    assert "Not retried, since their runs may have acted: 1." in press(boss, trigger, "retry").text
    assert outcomes() == ["failed"]


def test_discarding_takes_only_what_the_page_showed(bot, new_ticket, boss):
    trigger = make_trigger(bot, **ON_TICKETS)
    new_ticket()
    seen_at = boss.get(page(trigger)).context["seen_at"]
    new_ticket()
    press(boss, trigger, "discard", seen_at=seen_at)
    assert outcomes() == ["skipped", "waiting"]


def test_a_spent_budget_holds_the_firings_until_the_next_day(bot, new_ticket, configure, mailoutbox):
    configure(MAX_TRIGGER_RUNS=1)
    trigger = make_trigger(bot, budget_tokens=10, **NOTING)
    other = make_trigger(bot, "other", **ON_TICKETS | {"event": "change"})
    first, second = new_ticket(), new_ticket()
    with ScriptedModel(note("One"), "The agent itself goes on."):
        work()
        first.refresh_from_db()
        first.subject = "Other"
        first.save()
        work()
    assert (outcomes(trigger), outcomes(other)) == (["succeeded", "waiting"], ["succeeded"])
    pausing.look_after()
    assert (fresh(trigger).paused, fresh(trigger).failures) == ("budget", 0)
    assert mailoutbox[0].to == ["bot@example.com"]
    trigger.budget_tokens = 10_000
    trigger.save()
    Trigger.objects.update(paused_at=timezone.now() - timedelta(days=1))
    pausing.look_after()
    with ScriptedModel(note("Two")):
        work()
    assert fresh(second).staff_notes == "Two"
    trigger.delete()
    assert not Budget.objects.exists()


def test_a_budget_for_each_run_is_a_plain_failure(bot, new_ticket):
    Budget.objects.create(scope="site", period="run", tokens=10)
    make_agent("calculate", name="adder")
    trigger = make_trigger(bot, agent="adder", **ON_TICKETS)
    new_ticket()
    with ScriptedModel(call("calculate", operation="add", a=1, b=2)):
        work()
    assert (outcomes(), fresh(trigger).paused) == (["failed"], "")


@pytest.mark.parametrize(
    ("model", "broken", "whole", "reason"),
    [
        (None, {"is_active": False}, {"is_active": True}, "deleted or inactive"),
        (Agent, {"active": False}, {"active": True}, "The agent sorter is deleted or inactive"),
        (Agent, {"audience": "staff"}, {"audience": "users"}, "bot may not use the agent sorter"),
        (Trigger, {"fields": ["gone"]}, {"fields": ["subject"]}, "has no field “gone”"),
        (Trigger, {"filter": {"gone": 1}}, {"filter": {"resolved": False}}, "is not a field to filter by"),
    ],
)
def test_what_stands_in_its_way_pauses_it_until_that_is_mended(bot, new_ticket, model, broken, whole, reason):
    trigger, rows = make_trigger(bot, filter={"resolved": False}, **NOTING), (model or type(bot)).objects
    rows.update(**broken)
    ticket, resolved = new_ticket(), new_ticket(resolved=True)
    work()
    pausing.look_after()
    assert reason in fresh(trigger).pause_reason
    assert reason in next(upkeep.check()).remedy
    assert not Run.objects.exists()
    rows.update(**whole)
    pausing.look_after()
    with ScriptedModel(note("Fine")):
        work()
    assert (fresh(ticket).staff_notes, fresh(resolved).staff_notes) == ("Fine", "")


def test_permissions_are_read_at_each_firing(bot, new_ticket):
    trigger = make_trigger(bot, **NOTING)
    bot.user_permissions.clear()
    new_ticket()
    work()
    assert fresh(trigger).pause_reason == "bot needs the permission to view shop.Ticket."


@pytest.mark.parametrize(
    ("method", "paused", "outcome"),
    [("has_view_permission", "obstacle", "waiting"), ("get_queryset", "", "failed")],
)
def test_a_fault_in_a_hosts_admin_holds_up_no_other_trigger(
    bot, new_ticket, monkeypatch, method, paused, outcome
):
    broken = make_trigger(bot, "broken", **ON_TICKETS)
    other = make_trigger(grant(bot, "host.view_topic"), event="create", model="host.Topic", fields=["name"])
    monkeypatch.setattr(TicketAdmin, method, lambda self, request, obj=None: request.tenant)
    new_ticket()
    Topic.objects.create(name="Tea")
    with ScriptedModel("Fine"):
        work()
    assert (fresh(broken).paused, outcomes(broken), outcomes(other)) == (paused, [outcome], ["succeeded"])


def test_its_user_can_be_deleted_in_the_admin(bot, new_ticket, boss):
    trigger = make_trigger(bot, **NOTING)
    new_ticket()
    with ScriptedModel():
        starting.start_waiting()
    assert boss.post(f"/admin/auth/user/{bot.pk}/delete/", {"post": "yes"}).status_code == 302
    assert (fresh(trigger).run_as, fresh(trigger).paused, outcomes()) == (None, "obstacle", [])
    assert "deleted or inactive" in press(boss, trigger, "resume").text


def test_renaming_the_agent_carries_the_trigger_along(bot, boss):
    trigger, agent = make_trigger(bot, **ON_TICKETS), Agent.objects.get()
    agent.name = "clerk"
    agent.save()
    assert fresh(trigger).agent == "clerk"
    assert "the trigger triage" in boss.get(f"/admin/steward/agent/{agent.pk}/delete/").text


def test_deleting_a_trigger_cancels_its_runs(bot, new_ticket, boss):
    trigger = make_trigger(bot, **NOTING)
    new_ticket()
    with ScriptedModel():
        starting.start_waiting()
    boss.post(f"/admin/steward/trigger/{trigger.pk}/delete/", {"post": "yes"})
    assert (Run.objects.get().status, outcomes()) == ("cancelled", [])


def test_retention_removes_old_firings_but_none_that_is_open(bot, new_ticket, configure):
    configure(KEEP_PAYLOADS_DAYS=2, MAX_TRIGGER_RUNS=1)
    make_trigger(bot, **NOTING)
    new_ticket()
    with ScriptedModel(note("Fine")):
        work()
        new_ticket(), new_ticket()
        starting.start_waiting()
    assert purge()["Firings of triggers"] == 0
    Firing.objects.update(created_at=timezone.now() - timedelta(days=3))
    assert purge()["Firings of triggers"] == 1
    assert sorted(outcomes()) == ["running", "waiting"]
