from datetime import date, timedelta

import pytest
from django.contrib import admin
from django.urls import include, path

import agents
from agents.admin.dashboard.charts import Chart, leading
from agents.features.webhooks.models import Webhook
from agents.models import Budget, Preset, Provider, Run, Worker
from agents.services.access import Actor
from agents.services.runs.starting import RunRequest, create_run
from agents.services.site.setup import prepare_site
from agents.testing import finish
from tests.agents.admin.pages import words
from tests.support.agent_kit import grant, make_agent
from tests.support.model_server import call, fail, say
from tools import secrets
from tools.models import HttpSource

pytestmark = pytest.mark.postgres

DASHBOARD = "/admin/steward/"


def test_a_new_site_shows_a_checklist_and_says_that_the_demo_is_no_model(boss):
    prepare_site()
    for url in ("/admin/", DASHBOARD):
        shown = words(boss.get(url))
        assert all(text in shown for text in ("1 Connect a provider", "It is not an AI model", "No worker"))


@pytest.mark.parametrize("url", ["/admin/", DASHBOARD])
def test_a_new_site_folds_away_the_pages_that_are_not_needed_yet(server, boss, owner, url):
    def unfolded():
        return boss.get(url).text.partition('class="sl-groups"')[2].partition("<details")[0]

    assert "/steward/provider/" in unfolded()
    assert "/steward/trigger/" not in unfolded()
    assert ("/auth/user/" in unfolded()) == (url == "/admin/")
    assert "/steward/trigger/" in boss.get(url).text.partition('class="sl-later"')[2]
    make_agent("helper")
    server.script(say("Hello"))
    agents.run("helper", "Hi", user=owner)
    assert "/steward/trigger/" in unfolded()
    assert "Start here" not in unfolded()


@pytest.mark.parametrize("keeps_demo", [True, False])
def test_the_demos_answer_does_not_show_that_a_model_works(server, boss, owner, keeps_demo):
    real = Preset.objects.get()
    Preset.objects.all().delete()
    prepare_site()
    assert agents.run("assistant", "Hi.", user=owner).status == "succeeded"
    if not keeps_demo:
        Preset.objects.all().delete()
    real.save()
    server.script(fail(401), "Hi.")
    for is_shown in (True, True, False):
        assert ("Ask it something" in words(boss.get(DASHBOARD))) == is_shown
        agents.run("assistant", "Hi.", user=owner)


def test_stewards_own_runs_add_to_an_agents_cost_but_not_to_its_runs(server, boss, owner):
    make_agent()
    Preset.objects.update(input_price=1, output_price=1)
    server.script(*[say("Hi.", usage=(500_000, 0))] * 2)
    for purpose in ("answer", "internal"):
        finish(create_run(Actor(owner), RunRequest(agent="helper", message="Hi.", purpose=purpose)))
    shown = words(boss.get(DASHBOARD))
    assert ("Runs1" in shown, "Cost$1.00" in shown) == (True, True)


def test_secrets_that_the_site_cannot_decrypt_are_named_to_a_superuser(client, superuser, staff, settings):
    Provider.objects.create(name="acme", encrypted_key=secrets.encrypt("key"))
    Webhook.objects.create(name="crm", url="http://127.0.0.1:1/")
    HttpSource.objects.create(name="stock", url="http://127.0.0.1:1/", secret=secrets.encrypt("key"))

    def shown(user):
        client.force_login(user)
        page = words(client.get(DASHBOARD))
        return [text in page for text in ("SECRET_KEY", "“acme”", "“crm”", "“stock”")]

    assert not any(shown(superuser))
    settings.SECRET_KEY = "another"
    assert all(shown(superuser))
    assert not any(shown(grant(staff, "steward.view_run")))


def test_the_figures_outlive_the_log(server, boss, owner):
    make_agent()
    make_agent(name="clerk")
    Preset.objects.update(input_price=1, output_price=1)
    Worker.objects.create(name="box-1", kind="celery", capacity=200, busy=3)
    server.script(*[say("Hi.", usage=(500_000, 0))] * 3, fail(401))
    for name in ("helper", "helper", "helper", "clerk"):
        agents.run(name, "Hi.", user=owner)
    Run.objects.all().delete()
    shown = words(boss.get(DASHBOARD, {"days": "nonsense"}))
    for expected in ("Runs4", "Failed25.0%", "Cost$1.50", "helper: 3", "test-model: $1.50", "3 of 200 busy"):
        assert expected in shown
    assert "Get an agent working" not in shown
    assert "No worker" not in shown
    assert "Failed100.0%" in words(boss.get(DASHBOARD, {"agent": "clerk", "days": "7"}))


def test_each_permission_shows_its_own_part(server, paid, client, staff, owner):
    make_agent("pay")
    Budget.objects.create(scope="site", tokens=18)
    server.script(call("pay", amount=1, pin="1", memo=""))
    agents.run("helper", "Pay.", user=owner)
    Budget.objects.create(scope="user", cost=1)
    client.force_login(staff)
    parts = ["wait for approval: 1", "is at 83%", "price of test-model is unknown", "Cost by model"]
    for permission, links, expected in [
        ("decide_approval", {"Approval"}, parts[:1]),
        ("view_budget", {"Budget", "Spending"}, parts[1:3]),
        ("view_run", {"Approval", "Run", "Step", "Spending"}, parts),
        ("change_agent", {"Agent"}, []),
        ("change_provider", {"Provider"}, []),
    ]:
        staff.user_permissions.clear()
        grant(staff, f"steward.{permission}")
        response = client.get(DASHBOARD)
        assert [part for part in parts if part in words(response)] == expected
        listed = {
            model["object_name"] for app in response.context["available_apps"] for model in app["models"]
        }
        assert listed & {"Approval", "Run", "Step", "Spending", "Budget", "Agent", "Provider"} == links


def test_the_index_places_every_page_of_steward_in_a_group(boss):
    apps = boss.get("/admin/").context["app_list"]
    assert [str(app["name"]) for app in apps[:4]] == ["Activity", "Agents", "Knowledge", "Tools"]
    listed = [model["object_name"] for app in apps for model in app["models"]]
    assert len(listed) == len(set(listed))
    assert {"Dashboard", "Run", "McpServer", "User", "Order"} <= set(listed)


host_site = admin.AdminSite(name="office")
for _model, _model_admin in admin.site._registry.items():
    host_site.register(_model, type(_model_admin))
urlpatterns = [
    path("admin/", admin.site.urls),
    path("back/office/", host_site.urls),
    path("ai/", include("agents.urls")),
]


@pytest.mark.urls(__name__)
def test_a_hosts_own_site_under_a_prefix_gets_the_dashboard_and_the_log(server, boss, owner):
    make_agent()
    server.script("Hi.")
    run = agents.run("helper", "Hi.", user=owner)
    assert all(
        text in words(boss.get("/back/office/steward/")) for text in ("Cost by model", "AI models and")
    )
    assert f'href="/back/office/steward/run/{run.pk}/change/"' in boss.get("/back/office/steward/run/").text
    assert "Timeline" in words(boss.get(f"/back/office/steward/run/{run.pk}/change/"))


@pytest.mark.urls(__name__)
def test_links_stay_in_the_admin_site_that_is_open(boss):
    agent, tests = make_agent(), "/back/office/steward/evalrun/add/?agent=helper"
    assert f'href="{tests}' in boss.get(f"/back/office/steward/agent/{agent.pk}/change/").text
    case = {"agent": "helper", "name": "Greets", "message": "Hi", "no_tool": "on", "_run": "1"}
    assert boss.post("/back/office/steward/evalcase/add/", case).url == f"{tests}&case=Greets"


def test_a_chart_stacks_its_series_and_gathers_the_small_ones():
    days = [date(2025, 1, 1) + timedelta(n) for n in range(2)]
    series = {name: {days[1]: 5} for name in "abcdefgh"}
    chart = Chart("Runs", days, leading(series, list(series)), str)
    assert [text for _, text in chart.ticks] == ["40.0", "20.0", "0.0"]
    assert [(mark["name"], mark["y"], mark["height"]) for mark in chart.marks[-2:]] == [
        ("e", "37.50%", "12.50%"),
        ("All others", "0.00%", "37.50%"),
    ]
