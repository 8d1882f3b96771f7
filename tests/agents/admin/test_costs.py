import csv

import pytest

import agents
from agents.models import Budget, Preset
from tests.agents.admin.pages import words
from tests.support.agent_kit import make_agent
from tests.support.model_server import say

pytestmark = pytest.mark.postgres

REPORT, BUDGETS = "/admin/steward/spending/", "/admin/steward/budget/"


@pytest.fixture
def spent(server, owner, django_user_model):
    """$2 for the owner, then a call of no known price for a user whose name is a formula."""
    make_agent()
    server.script(say("Hi.", usage=(1_000_000, 0)), "Hi.")
    Preset.objects.update(input_price=2, output_price=2)
    agents.run("helper", "Hi.", user=owner)
    Preset.objects.update(input_price=None, output_price=None)
    agents.run("helper", "Hi.", user=django_user_model.objects.create_user("=1+1"))


def test_the_report_and_its_csv_never_show_an_unknown_cost_as_zero(reader, spent):
    response = reader.get(REPORT, {"by": "user"})
    assert all(text in words(response) for text in ("owner $2.00", "=1+1 unknown", "Total $2.00 + unknown"))
    download = reader.get(REPORT + response.context["csv_url"]).content.decode("utf-8-sig")
    rows = {(row["user"], row["cost"], row["known_cost"]) for row in csv.DictReader(download.splitlines())}
    assert rows == {("owner", "2", "2"), ("'=1+1", "unknown", "0")}
    assert "Total $2.00 1" in words(reader.get(REPORT, {"user": "owner", "since": ""}))


def test_the_report_needs_a_permission(client, staff):
    client.force_login(staff)
    assert client.get(REPORT, {"csv": ""}).status_code == 403


def test_a_new_budget_shows_what_is_spent_and_reports_an_unknown_price(boss, spent):
    form = {"scope": "agent", "agent": "helper", "preset": Preset.objects.get().pk, "period": "month"}
    shown = words(boss.post(f"{BUDGETS}add/", form | {"cost": "2.50", "_save": ""}, follow=True))
    assert "80% $2.00" in shown
    assert shown.count("the price of test-model is unknown") == 1
    assert 'value="2.5"' in boss.get(f"{BUDGETS}{Budget.objects.get(preset=None).pk}/change/").text


@pytest.mark.parametrize(
    ("form", "complaint"),
    [
        ({"scope": "site"}, "Give a limit"),
        ({"scope": "agent", "tokens": 5}, "This budget needs one"),
        ({"scope": "agent", "agent": "nobody", "tokens": 5}, "Select a valid choice"),
        ({"scope": "site", "cost": "-1"}, "greater than or equal to 0"),
    ],
)
def test_a_bad_budget_is_refused(boss, form, complaint):
    assert complaint in words(boss.post(f"{BUDGETS}add/", {"period": "day", **form}))
    assert not Budget.objects.exists()
