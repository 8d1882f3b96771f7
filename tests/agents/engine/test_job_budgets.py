"""The budget of one job: a trigger's, which renews, or a bulk run's cap, which does not."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from agents.accounting import budgets
from agents.errors import Invalid
from agents.features.webhooks.models import Webhook, WebhookDelivery
from agents.models import Budget, BudgetUse, Preset
from agents.reports.budgets import nearly_spent, problems
from agents.services.access import Actor
from agents.services.configuration.job_budgets import set_budget, standing
from agents.services.runs.starting import RunRequest, create_run
from agents.testing import finish
from agents.transfer.document import BadFile
from agents.transfer.exporting import export_configuration
from agents.transfer.importing import import_configuration
from tests.support.agent_kit import make_agent

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


@pytest.fixture(autouse=True)
def priced(server):
    """A call has 15 tokens and costs $1.50."""
    make_agent()
    Preset.objects.update(input_price=100_000, output_price=100_000)
    server.respond = lambda body: "Yes."


def ask(user, job="", agent="helper"):
    return finish(create_run(Actor(user), RunRequest(agent=agent, message="Hi", job=job)))


def cap(job="bulk 1", period="total", cost=None, tokens=None):
    set_budget(job, label=job.title(), period=period, cost=cost, tokens=tokens)


def test_a_cap_stops_only_its_job_and_can_be_raised_or_removed(owner):
    cap(cost=Decimal(3))
    codes = [ask(owner, job).error_code for job in ["bulk 1", "bulk 1", "bulk 1", "bulk 12", ""]]
    assert codes == ["", "", "budget_exceeded", "", ""]
    assert (standing("bulk 1")[1:], standing("bulk 12")) == ((3, 30), None)
    assert BudgetUse.objects.values_list("tokens", "reserved_tokens").get() == (30, 0)
    cap(tokens=45)
    assert [ask(owner, "bulk 1").error_code for _ in range(2)] == ["", "budget_exceeded"]
    cap()
    assert (ask(owner, "bulk 1").status, Budget.objects.count()) == ("succeeded", 0)


@pytest.mark.parametrize(("period", "later"), [("day", ""), ("month", ""), ("total", "budget_exceeded")])
def test_it_counts_what_was_spent_before_it_and_renews_by_its_period(owner, monkeypatch, period, later):
    ask(owner, "bulk 1")
    cap(period=period, tokens=15)
    refused = ask(owner, "bulk 1")
    assert ("Raise the cap" if later else "It renews on") in refused.error_message
    assert "Bulk 1: 15 tokens" in refused.error_detail
    next_month = budgets.today() + timedelta(days=40)
    monkeypatch.setattr(budgets, "today", lambda: next_month)
    assert ask(owner, "bulk 1").error_code == later


def test_children_spend_from_it(owner, server, add_agent):
    @add_agent()
    def boss(self, input, context):
        for _ in range(3):
            context.call_agent("helper", "Hi")

    cap(tokens=30)
    run = ask(owner, "bulk 1", "boss")
    assert (run.error_code, len(server.requests), standing("bulk 1").tokens) == ("budget_exceeded", 2, 30)


def test_only_a_jobs_run_carries_the_mark_that_older_workers_hand_back(owner):
    assert ["for_job" in ask(owner, job).spec for job in ("bulk 1", "")] == [True, False]


def test_a_call_reads_no_other_jobs_budget_and_an_unchanged_one_is_not_saved():
    Budget.objects.create(scope="site", tokens=99)
    cap("bulk 1", tokens=1)
    cap("bulk 2", tokens=1)
    assert [[each.job for each in budgets.candidates(None, job)] for job in ("", "bulk 2")] == [
        [None],
        [None, "bulk 2"],
    ]
    with CaptureQueriesContext(connection) as made:
        cap("bulk 2", tokens=1)
    assert len(made) == 1


@pytest.mark.parametrize(("period", "alarms"), [("day", 1), ("total", 0)])
def test_only_one_that_renews_raises_alarms(
    owner, settings, mailoutbox, django_capture_on_commit_callbacks, period, alarms
):
    settings.ADMINS = ["ops@example.com"] if hasattr(settings, "TASKS") else [("Ops", "ops@example.com")]
    Webhook.objects.create(name="crm", url="http://127.0.0.1:1/", events=["budget.reached"])
    cap(period=period, tokens=15)
    run = create_run(Actor(owner), RunRequest(agent="helper", message="Hi", job="bulk 1"))
    with django_capture_on_commit_callbacks(execute=True):
        finish(run)
    assert (len(mailoutbox), len(nearly_spent()), WebhookDelivery.objects.count()) == (alarms,) * 3


def test_a_limit_that_makes_no_sense_is_refused():
    cap(tokens=5)
    with pytest.raises(Invalid, match="US dollars: Ensure this value is greater"):
        cap(cost=Decimal(-1))
    assert standing("bulk 1").budget.tokens == 5


def test_the_file_neither_holds_nor_prunes_nor_sets_it():
    cap("trigger 1", "day", tokens=5)
    text = export_configuration()
    assert "budgets" not in text
    assert import_configuration(text.encode(), prune=True) == []
    with pytest.raises(BadFile, match="Choose one of"):
        import_configuration(b"version: 1\nbudgets: [{scope: job, period: day, tokens: 9}]")
    assert standing("trigger 1").budget.tokens == 5


def test_the_admin_lists_one_that_renews_but_cannot_change_it(client, superuser):
    Preset.objects.update(input_price=None, output_price=None)
    cap("trigger 1", "day", cost=Decimal(5))
    cap("bulk 1", tokens=5)
    client.force_login(superuser)
    page = client.get(reverse("admin:steward_budget_changelist")).text
    assert ("Trigger 1: $5 per day" in page, "Bulk 1" in page, problems()) == (True, False, [])
    pk = standing("trigger 1").budget.pk
    change, delete = (reverse(f"admin:steward_budget_{each}", args=[pk]) for each in ("change", "delete"))
    assert "on whose page it is set" in client.get(change).text
    assert [client.post(each, {"post": "yes"}).status_code for each in (change, delete)] == [403, 403]
