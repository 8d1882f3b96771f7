"""Budgets that are added or changed when money has been spent already."""

import threading
from decimal import Decimal

import django
import pytest
from django.contrib.auth.models import Group
from django.db import connection, transaction

import agents
from agents import signals
from agents.accounting.totals import today
from agents.engine.journal.lease import Lease
from agents.features.webhooks.models import Webhook, WebhookDelivery
from agents.models import ApiKey, Budget, Preset, Spending
from agents.reports.budgets import standings
from agents.services.access import Actor
from agents.services.runs import control
from agents.services.runs.starting import RunRequest, create_run
from agents.testing import ScriptedModel, call, finish
from tests.agents.admin.pages import words
from tests.support.agent_kit import make_agent
from tests.support.model_server import hold
from tests.support.services import wait_until

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]
threads = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def priced(server):
    """A call has 15 tokens and costs $1.50."""
    make_agent("calculate")
    Preset.objects.update(input_price=100_000, output_price=100_000)
    server.respond = lambda body: "Yes."


def ask(user, key=None, agent="helper"):
    return finish(create_run(Actor(user, key), RunRequest(agent=agent, message="Hi")))


def edit(budget, **values):
    vars(budget).update(values)
    budget.save()


def counted(budget):
    return standings([budget])[budget.pk].tokens


@pytest.fixture
def reached(db):
    """Gives the users of the `budget.reached` events so far."""
    Webhook.objects.create(name="crm", url="http://127.0.0.1:1/", events=["budget.reached"])
    return lambda: list(WebhookDelivery.objects.values_list("user", flat=True))


def test_a_daily_budget_made_monthly_and_daily_again_forgets_nothing(owner):
    budget = Budget.objects.create(scope="site", period="day", cost=5)
    ask(owner)
    edit(budget, period="month", cost=100)
    for _ in range(4):
        ask(owner)
    edit(budget, period="day", cost=5)
    assert (ask(owner).error_code, counted(budget)) == ("budget_exceeded", 75)


@pytest.mark.parametrize("first_price", [None, 1_000_000])
def test_a_presets_budget_per_run_counts_its_own_calls_whatever_others_cost(
    server, owner, add_agent, first_price
):
    main = Preset.objects.get()
    prices = {"input_price": first_price, "output_price": first_price}
    Preset.objects.create(key="other", provider=main.provider, model="home-made", **prices)
    Budget.objects.create(scope="preset", preset=main, period="run", cost=2)

    @add_agent()
    def mixer(self, input, context):
        self.ask("Hi", preset="other")
        context.call_agent("helper", "Hi")
        for _ in range(5):
            self.ask("Hi", preset="main")
        return "Done."

    assert ask(owner, agent="mixer").error_code == "budget_exceeded"
    assert [body["model"] for body in server.requests] == ["home-made", "test-model", "test-model"]


def test_a_budget_per_run_that_is_added_after_an_unpriced_call_counts_the_priced_ones(
    server, owner, add_agent
):
    Preset.objects.create(key="other", provider=Preset.objects.get().provider, model="home-made")

    @add_agent()
    def mixer(self, input, context):
        self.ask("Hi", preset="other")
        Budget.objects.create(scope="agent", agent="mixer", period="run", cost=1)
        return [self.ask("Hi") for _ in range(5)]

    assert (ask(owner, agent="mixer").error_code, len(server.requests)) == ("budget_exceeded", 2)


def test_a_new_budget_for_each_user_shows_and_announces_what_is_spent(boss, owner, teammate, reached):
    for user in (owner, owner, teammate):
        ask(user)
    form = {"scope": "user", "period": "day", "cost": "3", "_save": ""}
    assert "100% $3.00" in words(boss.post("/admin/steward/budget/add/", form, follow=True))
    assert (ask(owner).error_code, reached()) == ("budget_exceeded", [owner.pk])
    Budget.objects.get().save()
    assert (ask(teammate).status, sorted(reached())) == ("succeeded", [owner.pk, teammate.pk])


def test_an_edit_that_stops_many_users_announces_all_and_mails_about_a_few(
    django_user_model, reached, settings, mailoutbox, django_capture_on_commit_callbacks
):
    settings.ADMINS = ["ops@example.com" if django.VERSION >= (6,) else ("Operations", "ops@example.com")]
    for number in range(12):
        user = django_user_model.objects.create(username=f"user{number}")
        Spending.objects.create(pk=number, day=today(), user=user, cost=number + 1)
    with django_capture_on_commit_callbacks(execute=True):
        Budget.objects.create(scope="user", cost=1)
    assert (len(set(reached())), len(mailoutbox), "$12 " in mailoutbox[0].body) == (12, 10, True)


@pytest.mark.parametrize(("limit", "events"), [(15, 1), (25, 1), (100, 0)])
def test_a_limit_that_changes_during_a_call_is_the_one_announced(owner, reached, limit, events):
    budget = Budget.objects.create(scope="site", tokens=1000 if events else 30)
    with ScriptedModel("Yes.", lambda request: edit(budget, tokens=limit) or "Yes."):
        ask(owner)
        ask(owner)
    assert len(reached()) == events


def test_a_lowered_limit_sends_the_early_warning(owner, django_capture_on_commit_callbacks):
    budget, heard = Budget.objects.create(scope="site", tokens=100), []
    ask(owner)

    def listen(use, **_):
        heard.append(use.tokens)

    signals.budget_warning.connect(listen)
    with django_capture_on_commit_callbacks(execute=True):
        edit(budget, tokens=18)
        edit(budget, tokens=17)
    assert heard == [15]


@pytest.mark.parametrize(
    ("scope", "start"),
    [
        ("site", "This site's budget is"),
        ("agent", "The budget for this agent is"),
        ("preset", "The budget for this model is"),
        ("group", "Your group's budget is"),
        ("key", "The budget for this API key is"),
        ("user", "Your own budget is"),
    ],
)
def test_the_refusal_names_the_kind_of_budget_and_only_staff_learn_more(owner, scope, start):
    group, key = owner.groups.create(name="debtors"), ApiKey.objects.create(user=owner, name="secret")
    target = {"agent": "helper", "preset": Preset.objects.get(), "group": group, "key": key}
    budget = Budget.objects.create(scope=scope, tokens=0, **{scope: target[scope]} if scope in target else {})
    run = ask(owner, key)
    assert run.error_message == f"{start} used up. It renews on {budget.renews_on(today())} 00:00 UTC."
    assert str(budget) in run.error_detail


def test_of_two_spent_budgets_the_refusal_names_the_one_that_renews_last(owner):
    Budget.objects.create(scope="site", period="run", tokens=0)
    Budget.objects.create(scope="user", period="month", tokens=0)
    assert ask(owner).error_message.startswith("Your own budget")


def test_an_agents_new_budget_counts_its_delegates_and_calls_under_another_label(owner, add_agent):
    @add_agent()
    def chief(self, input, context):
        context.call_agent("helper", "Hi")
        return self.ask("Hi", agent="drafting")

    assert ask(owner, agent="chief").status == "succeeded"
    assert counted(Budget.objects.create(scope="agent", agent="chief", tokens=100)) == 30


def test_what_a_member_spent_stays_with_the_group(owner):
    group = owner.groups.create(name="team")
    ask(owner)
    owner.delete()
    assert counted(Budget.objects.create(scope="group", group=group, tokens=100)) == 15


def test_a_call_is_counted_although_its_api_key_is_deleted_meanwhile(owner):
    key, budget = ApiKey.objects.create(user=owner), Budget.objects.create(scope="site", tokens=100)
    with ScriptedModel(lambda request: ApiKey.objects.all().delete() and "Yes."):
        ask(owner, key)
    assert (counted(budget), Spending.objects.get().key_id) == (15, None)


def test_totals_from_before_the_upgrade_count_by_their_columns(owner):
    group, preset = owner.groups.create(name="team"), Preset.objects.get()
    Spending.objects.create(pk="old", day=today(), agent="helper", preset="main", user=owner, input_tokens=7)
    owner.groups.add(Group.objects.create(name="second"))
    ask(owner)
    for scope, target in [("agent", "helper"), ("preset", preset), ("group", group)]:
        assert counted(Budget.objects.create(scope=scope, tokens=100, **{scope: target})) == 22


def test_a_budget_written_without_save_counts_from_the_next_call(owner):
    with ScriptedModel("Yes.", call("calculate", operation="add", a=1, b=1), "Yes."):
        ask(owner)
        [budget] = Budget.objects.bulk_create([Budget(scope="site", tokens=100)])
        ask(owner)
    assert counted(budget) == 45


@threads
@pytest.mark.parametrize("change", [lambda budget: edit(budget, cost=10**6), Budget.delete])
def test_a_call_that_waits_for_room_sees_its_budget_raised_or_deleted(server, owner, monkeypatch, change):
    budget, waiting, sleep = Budget.objects.create(scope="site", cost=10), threading.Event(), Lease.sleep
    monkeypatch.setattr(Lease, "sleep", lambda *arguments: waiting.set() or sleep(*arguments))
    server.script(held := hold())
    first = agents.start("helper", "Hi", user=owner)
    assert held.reached.wait(20)
    second = agents.start("helper", "Hi", user=owner)
    assert waiting.wait(20)
    change(budget)
    status = control.wait_for(second, 10).status
    control.cancel_run(Actor(owner), first)
    assert held.hung_up.wait(20)
    assert status == "succeeded"


@threads
def test_budgets_that_are_edited_among_parallel_runs_miss_no_call(server, owner):
    Preset.objects.update(max_output_tokens=5)
    runs, budgets = [], []
    for number in range(8):
        runs += [agents.start("helper", "Hi", user=owner, stateless=True) for _ in range(3)]
        wait_until(lambda earlier=3 * number: len(server.requests) > earlier)
        budgets.append(Budget.objects.create(scope=["site", "user"][number % 2], cost=Decimal(1000)))
        edit(budgets[number // 2], period=["day", "month"][number % 2])
    assert {control.wait_for(run, 60).status for run in runs} == {"succeeded"}
    assert [counted(budget) for budget in budgets] == [24 * 15] * 8


@threads
def test_a_call_that_ends_before_a_new_budget_commits_is_counted(server, owner):
    if connection.vendor != "postgresql":
        pytest.skip("SQLite has one writer at a time.")
    answer = threading.Event()
    server.respond = lambda body: answer.wait(20) and "Yes."
    run = agents.start("helper", "Hi", user=owner)
    wait_until(lambda: server.requests)

    def is_booked_or_waits():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted")
            return cursor.fetchone() or Spending.objects.exists()

    with transaction.atomic():
        budget = Budget.objects.create(scope="site", tokens=100)
        answer.set()
        wait_until(is_booked_or_waits)
    assert (control.wait_for(run, 20).status, counted(budget)) == ("succeeded", 15)
