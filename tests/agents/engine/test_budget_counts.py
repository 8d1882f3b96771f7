"""Whatever is edited, and whenever, a budget's count is the sum of its calls."""

import random
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

import pytest
import yaml
from django.contrib.auth.models import Group
from django.utils import timezone

from agents import providers
from agents.models import Agent, ApiKey, Budget, BudgetUse, Preset, Provider
from agents.providers import Reply, Usage
from agents.reports.budgets import all_budgets, standings
from agents.services.access import Actor
from agents.services.runs.starting import RunRequest, create_run
from agents.testing import call, finish
from agents.transfer.importing import import_configuration
from tests.support.agent_kit import make_agent

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

BUDGETS = "/admin/steward/budget/"
PRICES = {"dear": Decimal("0.01"), "cheap": Decimal("0.001"), "unpriced": None}  # of a token, by model


class Call(NamedTuple):
    day: date
    user: int
    targets: set  # pairs of a scope and what it names
    cost: Decimal
    tokens: int


class World:
    """A site that changes at random. It plays the model, and so keeps its own list of the calls."""

    def __init__(self, seed, client, users):
        self.random, self.client, self.users = random.Random(seed), client, users
        self.day, self.calls = date(2031, 1, 29), []
        provider = Provider.objects.create(name="local", base_url="http://127.0.0.1:1/v1")
        self.presets = {}
        for model, price in PRICES.items():
            prices = dict.fromkeys(["input_price", "output_price"], price and price * 10**6)
            self.presets[model] = Preset.objects.create(key=model, provider=provider, model=model, **prices)
        make_agent(name="clerk", system_prompt="clerk")
        make_agent(name="chief", system_prompt="chief", delegates=["clerk"])
        self.groups = [Group.objects.create(name=name) for name in ("north", "south")]
        self.keys = {user: ApiKey(user=user) for user in users}
        for key in self.keys.values():
            key.generate()
            key.save()

    def ask(self):
        self.user = self.random.choice(self.users)
        self.key = self.random.choice([None, self.keys[self.user]])
        self.agent = self.random.choice(["chief", "clerk"])
        for name in ("chief", "clerk"):
            Agent.objects.filter(name=name).update(preset=self.random.choice([*self.presets.values()]))
        self.failure = None
        run = finish(create_run(Actor(self.user, self.key), RunRequest(agent=self.agent, message="Hi")))
        if self.failure:  # the engine turned it into a failed run
            raise self.failure
        assert run.error_code in ("", "budget_exceeded", "price_unknown")

    def complete(self, endpoint, request, **options):
        try:
            return self.reply(endpoint.model, request.messages)
        except Exception as error:
            self.failure = self.failure or error
            raise

    def reply(self, model, messages):
        agent = "chief" if messages[0]["content"].startswith("chief") else "clerk"
        for budget in all_budgets().exclude(period="run"):
            if self.target_of(budget) in self.targets(agent, model):
                assert budget.share(*self.sum_for(budget, self.user.pk)) < 1, f"{budget} let a call through"
        while self.random.random() < 0.4:
            self.change()
        tokens = self.random.randint(1, 60)
        cost = tokens * (PRICES[model] or 0)
        self.calls.append(Call(self.day, self.user.pk, self.targets(agent, model), cost, tokens))
        message = {"role": "assistant", "content": "Yes."}
        if agent == "chief" and messages[-1]["role"] == "user":
            message["tool_calls"] = [call("ask_clerk", message="Hi")]
        return Reply(message, Usage(tokens - 1, 1), model)

    def targets(self, agent, model):
        own = [("agent", agent), ("agent", self.agent), ("preset", self.presets[model]), ("key", self.key)]
        return {("site", None), ("user", None), *own, *(("group", group) for group in self.user.groups.all())}

    def target_of(self, budget):
        return budget.scope, getattr(budget, budget.scope, None)

    def sum_for(self, budget, user):
        first = self.day if budget.period == "day" else self.day.replace(day=1)
        calls = [each for each in self.calls if each.day >= first and self.target_of(budget) in each.targets]
        calls = [each for each in calls if budget.scope != "user" or each.user == user]
        return sum(each.cost for each in calls), sum(each.tokens for each in calls)

    def change(self):
        changes = [self.add, self.edit, self.delete, self.sleep, self.rename, self.move]
        self.random.choices(changes, [3, 8, 1, 1, 1, 3])[0]()

    def add(self):
        self.store(Budget(**self.new_target(), **self.new_period(), **self.new_limits()))

    def edit(self):
        if budgets := list(all_budgets()):
            budget = self.random.choice(budgets)
            for name, value in self.random.choice(
                [self.new_target, self.new_period, self.new_limits]
            )().items():
                setattr(budget, name, value)
            self.store(budget)

    def delete(self):
        if budgets := list(all_budgets()):
            self.random.choice(budgets).delete()

    def sleep(self):
        self.day += timedelta(days=1)

    def rename(self):
        """Two presets swap their keys."""
        one, other = self.random.sample([*self.presets.values()], 2)
        for preset, key in [(one, "spare"), (other, one.key), (one, other.key)]:
            preset.key = key
            preset.save()

    def move(self):
        user, group = self.random.choice(self.users), self.random.choice(self.groups)
        ways = [
            lambda: user.groups.add(group),
            lambda: group.user_set.add(*self.users),
            lambda: user.groups.remove(group),
            lambda: user.groups.clear(),
            lambda: group.user_set.clear(),
        ]
        self.random.choices(ways, [3, 2, 1, 1, 1])[0]()

    def new_target(self):
        """It leaves the old target in its field, as the admin's form and careless code do."""
        choices = {
            "agent": ["chief", "clerk"],
            "preset": [*self.presets.values()],
            "group": self.groups,
            "key": [*self.keys.values()],
        }
        scope = self.random.choice(Budget.Scope.values)
        return {"scope": scope} | ({scope: self.random.choice(choices[scope])} if scope in choices else {})

    def new_period(self):
        return {"period": self.random.choice(["day", "day", "month", "month", "run"])}

    def new_limits(self):
        size = self.random.choice([1, 10, 1000, 1000])
        return self.random.choice(
            [{"cost": size, "tokens": None}, *[{"cost": None, "tokens": size * 100}] * 2]
        )

    def store(self, budget):
        scope, target = self.target_of(budget)
        values = {name: getattr(budget, name) for name in ("scope", "period", "cost", "tokens")}
        values = {name: str(value) if name == "cost" else value for name, value in values.items() if value}
        match self.random.choice(["admin", "import", "save"]):
            case "admin":
                values |= {scope: getattr(target, "pk", target)} if target else {}
                page = f"{budget.pk}/change/" if budget.pk else "add/"
                assert self.client.post(BUDGETS + page, values | {"_save": ""}).status_code == 302
            case "import":
                name = {"preset": "key", "group": "name", "key": "prefix"}.get(scope)
                values |= {scope: getattr(target, name) if name else target} if target else {}
                import_configuration(yaml.safe_dump({"budgets": [values]}).encode())
            case "save":
                budget.save()

    def check(self):
        budgets = list(all_budgets().exclude(period="run"))
        shown = standings(budgets)
        for budget in budgets:
            sums = {user.pk: self.sum_for(budget, user.pk) for user in self.users}
            heaviest = tuple(map(max, zip(*sums.values(), strict=True)))
            assert tuple(shown.get(budget.pk, (budget, 0, 0))[1:]) == heaviest, str(budget)
            if budget.scope == "user":
                uses = budget.uses.filter(start=budget.period_start(self.day))
                counts = {use.subject: (use.cost, use.tokens) for use in uses}
                assert {pk: counts.get(f"{budget.period} user {pk}", (0, 0)) for pk in sums} == sums
        for use in BudgetUse.objects.all():
            assert (use.reserved_cost, use.reserved_tokens) == (0, 0)


@pytest.mark.parametrize(
    ("seed", "steps"), [(1, 25), *(pytest.param(seed, 60, marks=pytest.mark.slow) for seed in range(2, 9))]
)
def test_a_budgets_count_is_the_sum_of_its_calls(seed, steps, boss, owner, teammate, monkeypatch):
    world = World(seed, boss, [owner, teammate])
    monkeypatch.setattr(providers, "complete", world.complete)
    monkeypatch.setattr(timezone, "localdate", lambda *_: world.day)
    for _ in range(steps):
        world.random.choice([world.ask, world.change])()
        world.check()
    assert len(world.calls) >= 5
