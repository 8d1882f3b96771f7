from datetime import timedelta
from decimal import Decimal

import django
import pytest
from django.utils import timezone

import agents
from agents.accounting.totals import count_run, today
from agents.errors import Invalid
from agents.models import Budget, Preset, Provider, Run, Spending
from agents.models.run_totals import RunTotal, ToolTotal
from agents.reports import budgets, figures
from agents.reports.runs import activity
from agents.reports.spending import totals
from agents.reports.tools import error_rates
from tests.support.agent_kit import make_agent
from tests.support.model_server import call, say

pytestmark = pytest.mark.postgres


def test_totals_are_exact_and_unknown_where_any_price_is(db):
    for pk, model, cost, unpriced in [(1, "a", "0.1", 0), (2, "a", "0.2", 0), (3, "b", "0", 1)]:
        Spending.objects.create(pk=pk, day=today(), model=model, calls=1, cost=cost, unpriced_calls=unpriced)
    rows = Spending.objects.all()
    assert [(row["model"], row["cost"]) for row in totals(rows, ["model"])] == [
        ("a", Decimal("0.3")),
        ("b", None),
    ]
    (whole,) = totals(rows, [])
    assert (whole["calls"], whole["cost"], whole["known_cost"]) == (3, None, Decimal("0.3"))
    with pytest.raises(Invalid):
        totals(rows, ["user__password"])


def test_percentiles_come_from_totals_that_take_one_query_a_run(db, django_assert_num_queries):
    def finish(seconds):
        count_run(Run(agent="a", active_seconds=seconds, finished_at=timezone.now()))

    for tenths in range(1, 100):
        finish(tenths / 10)
    with django_assert_num_queries(1):
        finish(10)
    found = activity(RunTotal.objects.all())[()]
    assert found.runs == 100
    assert (found.median_ms, found.slow_ms) == pytest.approx((5000, 9500), rel=0.15)


def test_error_rates_count_real_tools_in_the_period(server, owner, django_capture_on_commit_callbacks):
    make_agent("calculate")
    ToolTotal.objects.create(pk="old", day=today() - timedelta(30), tool="calculate", calls=9, errors=9)
    divide = [call("calculate", operation="divide", a=1, b=b) for b in (0, 1, 2)]
    server.script([*divide, call("made_up")], "Done.")
    with django_capture_on_commit_callbacks(execute=True):
        agents.run("helper", "Divide.", user=owner)
    assert error_rates() == {"calculate": (3, 1)}
    assert error_rates(days=31) == {"calculate": (12, 10)}


def test_administrators_hear_once_at_80_and_once_at_100(
    server, owner, settings, mailoutbox, caplog, django_capture_on_commit_callbacks
):
    settings.ADMINS = ["ops@example.com" if django.VERSION >= (6,) else ("Operations", "ops@example.com")]
    make_agent()
    budget = Budget.objects.create(scope="user", tokens=100)
    server.script(*(say("Hi.", usage=(tokens, 0)) for tokens in (79, 1, 10, 10)))
    with django_capture_on_commit_callbacks(execute=True):
        for _ in range(2):
            agents.run("helper", "Hi.", user=owner)
        assert [standing.percent for standing in budgets.nearly_spent()] == [80]
        for _ in range(2):
            agents.run("helper", "Hi.", user=owner)
    assert [mail.subject.split("” ")[1] for mail in mailoutbox] == ["is at 80%", "is at 100%"]
    assert f"the id {owner.pk}" in mailoutbox[0].body
    assert f"“{budget}” is at 80%" in caplog.text


def test_a_money_budget_is_reported_only_if_it_meets_an_unpriced_preset(db):
    provider = Provider.objects.create(name="local", base_url="http://127.0.0.1:1/v1")
    unpriced = Preset.objects.create(key="spare", provider=provider, model="home-made")
    prices = {"provider": provider, "model": "home-made", "input_price": 0, "output_price": 0}
    Preset.objects.create(key="free", active=True, **prices)
    make_agent(name="safe")
    make_agent(name="clerk", preset=Preset.objects.create(key="shaky", fallback=unpriced, **prices))
    make_agent(name="chief", delegates=["clerk", "chief"])

    def problems(**fields):
        return budgets.problems([Budget(**fields)])

    assert problems(scope="agent", agent="safe", cost=1) == problems(scope="site", tokens=1) == []
    for fields in (
        {"scope": "site"},
        {"scope": "agent", "agent": "chief"},
        {"scope": "preset", "preset": unpriced},
    ):
        (problem,) = problems(cost=1, **fields)
        assert "the preset “spare”" in problem
    assert "does not exist" in problems(scope="agent", agent="gone", tokens=1)[0]


def test_a_small_cost_does_not_look_free():
    amounts = [None, Decimal("0E-10"), Decimal("0.0000042"), Decimal("0.5"), Decimal("1234.567"), 100.0]
    assert list(map(figures.dollars, amounts)) == [
        "unknown",
        "$0.00",
        "$0.0000042",
        "$0.50",
        "$1,234.57",
        "$100.00",
    ]
