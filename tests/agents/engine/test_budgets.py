from datetime import timedelta
from decimal import Decimal

import pytest
from django.contrib.auth.models import Group

import agents
from agents import signals
from agents.accounting import budgets
from agents.models import ApiKey, Budget, BudgetUse, Preset, Provider, Run, Spending
from agents.services.access import Actor
from agents.services.runs import control
from agents.services.runs.starting import RunRequest, create_run
from agents.testing import finish
from tests.support.agent_kit import make_agent
from tests.support.model_server import call, calls, fail, hold, say

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

ONE_CALL = Decimal("0.02")  # 10 tokens in and 5 out


@pytest.fixture(autouse=True)
def priced(server):
    make_agent("calculate")
    Preset.objects.update(input_price=1000, output_price=2000)
    server.respond = lambda body: "Yes."


def ask(user, key=None, agent="helper"):
    run = finish(create_run(Actor(user, key), RunRequest(agent=agent, message="Hi")))
    return run.error_code or run.status


def test_cached_tokens_are_priced_once_and_retries_count(server, owner):
    Preset.objects.update(cached_input_price=100)
    server.script(fail(503), say("", usage=(10, 0)), say("Yes.", usage=(100, 10, 60)))
    run = agents.run("helper", "Hi", user=owner)
    assert run.usage == {
        "input_tokens": 110,
        "output_tokens": 10,
        "cached_tokens": 60,
        "cost": "0.076",
        "estimated": False,
    }
    assert Spending.objects.values_list("calls", "failed_calls", "cost").get() == (3, 2, Decimal("0.076"))


def test_without_prices_the_bundled_ones_apply_and_an_unknown_one_is_null(server, owner):
    Provider.objects.update(kind="openai")
    Preset.objects.update(input_price=None, output_price=None, model="gpt-4o-mini")
    server.script(say("Yes.", usage=(1_000_000, 1_000_000)))
    assert agents.run("helper", "Hi", user=owner).usage["cost"] == "0.75"
    Preset.objects.update(model="our-own-model")
    assert agents.run("helper", "Hi", user=owner).usage["cost"] is None


def test_missing_usage_is_estimated_and_marked(server, owner):
    server.script(say("word " * 80, usage=None))
    usage = agents.run("helper", "Hi", user=owner).usage
    assert (usage["estimated"], usage["output_tokens"], usage["input_tokens"] > 50) == (True, 104, True)


def test_a_spent_budget_refuses_says_when_it_renews_and_does_renew(server, owner, monkeypatch):
    Budget.objects.create(scope="site", period="day", cost=2 * ONE_CALL)
    assert [ask(owner), ask(owner), ask(owner)] == ["succeeded", "succeeded", "budget_exceeded"]
    tomorrow = budgets.today() + timedelta(days=1)
    assert tomorrow.isoformat() in Run.objects.get(status="failed").error_message
    assert ["max_tokens" in body for body in server.requests] == [False, False]
    assert BudgetUse.objects.values_list("cost", "reserved_cost", "reserved_tokens").get() == (
        2 * ONE_CALL,
        0,
        0,
    )
    monkeypatch.setattr(budgets, "today", lambda: tomorrow)
    assert ask(owner) == "succeeded"


@pytest.mark.parametrize("scope", ["agent", "preset", "group", "key", "user"])
@pytest.mark.parametrize("spent_before", [True, False])
def test_a_budget_binds_its_own_scope_and_counts_what_was_spent_before_it(
    owner, outsider, scope, spent_before
):
    main = Preset.objects.get()
    spare = Preset.objects.create(key="spare", provider=main.provider, model="m")
    make_agent(name="other", preset=spare)
    group = Group.objects.create(name="team")
    owner.groups.add(group)
    key = ApiKey.objects.create(user=owner)
    target = {
        "agent": {"agent": "helper"},
        "preset": {"preset": main},
        "group": {"group": group},
        "key": {"key": key},
    }
    budget = Budget(scope=scope, period="month", tokens=15, **target.get(scope, {}))
    if not spent_before:
        budget.save()
    assert ask(owner, key) == "succeeded"
    budget.save()
    assert (ask(owner, key), ask(outsider, agent="other")) == ("budget_exceeded", "succeeded")


def test_a_budget_per_run_stops_the_loop(server, owner):
    Budget.objects.create(scope="site", period="run", tokens=30)
    server.script(*(call("calculate", operation="add", a=n, b=1) for n in range(2)))
    assert (ask(owner), len(server.requests), ask(owner)) == ("budget_exceeded", 2, "succeeded")


def test_a_child_spends_from_its_parents_budget(server, owner):
    make_agent(name="boss", delegates=["helper"])
    Budget.objects.create(scope="agent", agent="boss", period="day", tokens=30)
    server.script(call("ask_helper", message="Hi"))
    assert (ask(owner, agent="boss"), len(server.requests)) == ("budget_exceeded", 2)


def test_money_cannot_be_budgeted_on_a_model_without_a_price(server, owner):
    Preset.objects.update(input_price=None, output_price=None)
    Budget.objects.create(scope="site", period="day", cost=5)
    assert (ask(owner), server.requests) == ("price_unknown", [])


def test_warnings_come_once_at_four_fifths_and_at_the_limit(owner, django_capture_on_commit_callbacks):
    Budget.objects.create(scope="site", period="day", tokens=75)
    heard = []

    def listen(signal, use, **_):
        heard.append((signal is signals.budget_reached, use.tokens))

    signals.budget_warning.connect(listen)
    signals.budget_reached.connect(listen)
    with django_capture_on_commit_callbacks(execute=True):
        for _ in range(6):
            agents.run("helper", "Hi", user=owner)
    assert heard == [(False, 60), (True, 75)]


@pytest.mark.django_db(transaction=True)
def test_a_cancelled_call_gives_its_reservation_back(server, owner):
    Budget.objects.create(scope="site", period="day", cost=100)
    server.script(held := hold())
    run = agents.start("helper", "Hi", user=owner)
    assert held.reached.wait(20)
    assert BudgetUse.objects.get().reserved_cost > 8
    run = control.cancel_run(Actor(owner), run)
    assert held.hung_up.wait(20)
    assert BudgetUse.objects.values_list("cost", "reserved_cost").get() == (run.cost, 0)
    assert run.estimated


@pytest.mark.django_db(transaction=True)
def test_a_hundred_parallel_runs_overshoot_a_nearly_empty_budget_by_one_call_at_most(server, owner):
    Preset.objects.update(max_output_tokens=5)
    limit = ONE_CALL * Decimal("2.5")
    Budget.objects.create(scope="site", period="day", cost=limit)
    server.respond = lambda body: calls(say("Yes."), delay=0.05)
    started = [agents.start("helper", "Hi", user=owner, stateless=True) for _ in range(100)]
    ends = [run.error_code or run.status for run in (control.wait_for(run, 60) for run in started)]
    assert (ends.count("succeeded"), ends.count("budget_exceeded"), len(server.requests)) == (3, 97, 3)
    assert limit <= Spending.objects.get().cost < limit + ONE_CALL
