"""What calls cost, from a vendor's bytes to the run, the daily totals and a budget."""

import re
from dataclasses import replace
from decimal import Decimal

import genai_prices
import pytest
from genai_prices import data_snapshot

import agents
from agents.accounting import pricing
from agents.definitions.configuration import current_presets
from agents.models import Budget, BudgetUse, Preset, Provider, Spending
from agents.reports.budgets import problems
from agents.services.access import Actor
from agents.services.configuration.providers import bundled_prices, try_connection
from tests.agents.providers.wire import chunk
from tests.support.agent_kit import make_agent
from tests.support.model_server import call, calls, fail, raw, say, sse

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


@pytest.fixture
def use(server):
    """Chooses the kind and the model, under a budget that counts every call."""
    make_agent()
    Budget.objects.create(scope="site", period="day", tokens=10**9)

    def choose(kind, model, **fields):
        server.flavour = kind
        Provider.objects.update(kind=kind)
        Preset.objects.update(model=model, **fields)

    return choose


@pytest.fixture
def paid(server, owner):
    """The one call of a run, having checked that every count has its cost."""

    def run(turn):
        before = sum(use.cost for use in BudgetUse.objects.all())
        server.script(turn)
        done = agents.run("helper", "Hi", user=owner)
        step, count = done.steps.get(), BudgetUse.objects.get()
        assert (done.cost, count.cost - before, count.reserved_cost) == (step.cost, step.cost or 0, 0)
        assert sum(total.cost for total in Spending.objects.all()) == count.cost
        return step

    return run


@pytest.fixture
def server_is(server):
    """Makes the price list take the test server's address for a vendor's."""

    def pose(vendor):
        vendors = [
            replace(each, api_pattern=re.escape(server.url)) if each.id == vendor else each
            for each in data_snapshot.get_snapshot().providers
        ]
        data_snapshot.set_custom_snapshot(data_snapshot.DataSnapshot(vendors, from_auto_update=False))

    yield pose
    data_snapshot.set_custom_snapshot(None)


def listed(vendor, model, context=None, **tokens):
    usage = genai_prices.Usage(**tokens)
    return genai_prices.calc_price(usage, model, provider_id=vendor, price_context=context).total_price


def chat(read, written, *, beside=None, **more):
    usage = {"prompt_tokens": read, "completion_tokens": written, **more}
    return raw(sse(chunk(content="Yes."), chunk("stop"), {"usage": usage, **(beside or {})}, "[DONE]"))


def response(read, written, *, details=None, **fields):
    output = [{"type": "message", "content": [{"type": "output_text", "text": "Yes."}]}]
    usage = {"input_tokens": read, "output_tokens": written, "input_tokens_details": details}
    return raw(sse({"type": "response.completed", "response": {"output": output, "usage": usage, **fields}}))


def reserved(step):
    return Decimal(step.input["reserved"]["cost"])


def limits(step):
    return {"input_tokens": step.input["estimate"], "output_tokens": step.input["expected_output"]}


def test_cache_writes_are_charged_and_reserved(use, paid, boss):
    use("openai", "gpt-5.6-sol")
    step = paid(response(10_000, 100, details={"cached_tokens": 0, "cache_write_tokens": 10_000}))

    tokens = {"input_tokens": 10_000, "cache_write_tokens": 10_000, "output_tokens": 100}
    assert step.cost == Decimal("0.0655") == listed("openai", "gpt-5.6-sol", **tokens)
    all_written = {**limits(step), "cache_write_tokens": step.input["estimate"]}
    assert reserved(step) == listed("openai", "gpt-5.6-sol", **all_written)
    assert (
        "Tokens written to the cache</dt><dd>10,000"
        in boss.get(f"/admin/steward/run/{step.run_id}/steps/0/").text
    )


def test_under_a_presets_own_prices_a_cache_write_costs_a_quarter_more(use, paid):
    use("openai", "ours", input_price=5, output_price=30)
    assert paid(response(10_000, 100, details={"cache_write_tokens": 10_000})).cost == Decimal("0.0655")


@pytest.mark.parametrize(
    ("asked", "served", "cost"),
    [
        ("priority", "priority", "0.20"),
        ("priority", None, "0.20"),
        ("priority", "default", "0.08"),  # there was no capacity
        (None, "priority", "0.20"),  # the project's own setting
        ("flex", "flex", "0.04"),
        ("auto", "a-later-tier", "0.08"),
    ],
)
def test_the_tier_that_served_is_charged_and_the_one_asked_for_is_reserved(use, paid, asked, served, cost):
    use("openai", "gpt-5.5", parameters={"service_tier": asked})
    step = paid(response(10_000, 1000, service_tier=served))

    tier = {"service_tier": served or asked}
    assert step.cost == Decimal(cost)
    assert step.cost == listed("openai", "gpt-5.5", tier, input_tokens=10_000, output_tokens=1000)
    assert reserved(step) == listed("openai", "gpt-5.5", asked and {"service_tier": asked}, **limits(step))


def test_a_tier_counts_in_chat_completions_too(use, paid, server_is):
    use("compatible", "gpt-5.5")
    server_is("openai")
    assert paid(chat(10_000, 1000, beside={"service_tier": "priority"})).cost == Decimal("0.20")


def test_a_compatible_provider_has_the_prices_of_the_vendor_at_its_address(use, paid, server_is):
    use("compatible", "gpt-oss-120b")
    server_is("cerebras")
    step = paid(chat(100_000, 10_000))

    tokens = {"input_tokens": 100_000, "output_tokens": 10_000}
    assert step.cost == Decimal("0.0425") == listed("cerebras", "gpt-oss-120b", **tokens)
    assert reserved(step) == listed("cerebras", "gpt-oss-120b", **limits(step))


def test_the_admin_and_a_lost_call_know_a_vendor_by_its_true_address(use, paid):
    use("compatible", "gpt-oss-120b")
    step = paid(chat(10, 1))
    Provider.objects.update(base_url="https://api.cerebras.ai/v1")  # nothing is sent from here on

    assert bundled_prices(Preset.objects.get()) == [Decimal("0.35"), Decimal("0.35"), Decimal("0.75")]
    assert pricing.price(current_presets()["main"], 1_000_000, 0) == Decimal("0.35")
    del step.input["reserved"]
    pricing.charge_lost_call(step, current_presets()["main"])
    assert step.cost == listed("cerebras", "gpt-oss-120b", **limits(step))


def test_a_lost_call_costs_what_was_reserved_even_if_the_provider_has_gone(use, paid):
    use("openai", "gpt-5.6-sol", parameters={"service_tier": "priority"})
    step, preset = paid(response(10, 1)), current_presets()["main"]
    Preset.objects.all().delete()
    Provider.objects.all().delete()

    pricing.charge_lost_call(step, preset)
    assert step.cost == reserved(step) > 0


def test_a_self_hosted_model_has_nobodys_list_price(use, paid, server, owner):
    use("compatible", "gpt-oss-120b")
    assert paid(chat(1000, 100, cost=0.5)).cost is None
    assert bundled_prices(Preset.objects.get()) is None

    Budget.objects.create(scope="site", period="month", cost=5)
    assert "the price of gpt-oss-120b is unknown" in problems()[0]
    assert (agents.run("helper", "Hi", user=owner).error_code, len(server.requests)) == ("price_unknown", 1)


def served_by(model, turn=None):
    return replace(turn or say("Yes.", usage=(10_000, 1000)), headers={"x-ms-served-model": model})


@pytest.mark.parametrize("deployment", ["gpt-4o-mini", "support-chat"])
def test_an_azure_deployment_is_priced_as_the_model_behind_it(use, paid, deployment):
    use("azure", deployment)
    first, second = (paid(served_by("gpt-5.5-2026-04-23")) for _ in range(2))

    assert (
        first.cost == Decimal("0.08") == listed("azure", "gpt-5.5", input_tokens=10_000, output_tokens=1000)
    )
    assert first.output["model"] == "gpt-5.5-2026-04-23"
    assert reserved(second) == listed("azure", "gpt-5.5", **limits(second))
    assert paid(served_by("a-model-in-no-list")).cost is None


def test_the_connection_test_learns_a_deployments_model_and_a_new_address_forgets_it(use, server, superuser):
    use("azure", "support-chat")
    Budget.objects.create(scope="site", period="month", cost=5)
    assert len(problems()) == 1

    server.script(served_by("gpt-5.5-2026-04-23", calls(call("add", a=17, b=25))))
    assert all(check.ok for check in try_connection(Actor(superuser), Preset.objects.get()))
    assert (problems(), bundled_prices(Preset.objects.get())[::2]) == ([], [5, 30])

    provider = Provider.objects.get()
    provider.base_url = f"{server.url}/other"
    provider.save()
    assert bundled_prices(Preset.objects.get()) is None


def test_a_failure_that_names_only_a_model_and_a_tier_costs_nothing(use, server, owner):
    use("azure", "gpt-5.5")
    failed = {"service_tier": "default", "error": {"code": "server_error", "message": "Sorry."}}
    broken = served_by("gpt-5.5", raw(sse({"type": "response.failed", "response": failed})))
    server.script(broken, fail(503), response(10_000, 1000))
    assert agents.run("helper", "Hi", user=owner).cost == Decimal("0.08")


def test_gemini_is_priced_under_the_name_that_its_list_of_models_gives(use, paid):
    use("gemini", "models/gemini-2.5-flash")
    expected = listed("google", "gemini-2.5-flash", input_tokens=10_000, output_tokens=1000)
    assert paid(say("Yes.", usage=(10_000, 1000))).cost == Decimal("0.0055") == expected


UPSTREAM = {"cost_details": {"upstream_inference_cost": 0.4}}


@pytest.mark.parametrize(
    ("model", "report", "cost"),
    [
        ("anthropic/claude-sonnet-4.6", {"cost": 0.0123456789}, "0.0123456789"),
        ("someone/unlisted", {"cost": 0.4, "is_byok": False, **UPSTREAM}, "0.4"),
        ("anthropic/claude-sonnet-4.6", {"cost": 0}, "0"),
        ("anthropic/claude-sonnet-4.6", {"cost": 0.02, "is_byok": True, **UPSTREAM}, "0.42"),
        *(("anthropic/claude-sonnet-4.6", {"cost": odd}, "0.045") for odd in (None, -1, 1e30, "1", True)),
        ("anthropic/claude-sonnet-4.6", {"cost": 0, "is_byok": True}, "0.045"),
    ],
)
def test_openrouter_costs_what_it_reports(use, paid, model, report, cost):
    use("openrouter", model)
    assert paid(chat(10_000, 1000, **report)).cost == Decimal(cost)


def test_a_presets_own_prices_come_before_a_reported_cost(use, paid):
    use("openrouter", "anthropic/claude-sonnet-4.6", input_price=1, output_price=1)
    assert paid(chat(900, 100, cost=5)).cost == Decimal("0.001")


@pytest.mark.parametrize(
    ("fresh", "cached", "written", "more", "cost"),
    [
        (100, 50_000, 0, {"total_tokens": 50_150}, "0.01605"),
        (100, 50_000, 0, {"total_tokens": 150}, "0.01605"),
        (60_000, 50_000, 0, {"total_tokens": 110_050}, "0.19575"),
        (100, 0, 50_000, {"total_tokens": 50_150}, "0.18855"),
        (100, 50_000, 2000, {}, "0.02355"),
    ],
)
def test_cache_tokens_beside_the_input_are_not_output(use, paid, fresh, cached, written, more, cost):
    use("anthropic", "claude-sonnet-4-6")
    step = paid(chat(fresh, 50, cache_read_input_tokens=cached, cache_creation_input_tokens=written, **more))

    tokens = {"input_tokens": fresh + cached + written, "output_tokens": 50}
    assert {name: getattr(step, name) for name in tokens} == tokens
    tokens |= {"cache_read_tokens": cached, "cache_write_tokens": written}
    assert step.cost == Decimal(cost) == listed("anthropic", "claude-sonnet-4-6", **tokens)
