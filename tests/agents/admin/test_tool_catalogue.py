import html

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.models import Agent, Run
from agents.reports.catalogue import catalogue
from tests.support.editor_fixtures import permit
from tools import registry
from tools.models import ToolGroup, ToolPolicy
from tools.models.http_sources import HttpSource

CATALOGUE, GROUPS = "/admin/steward_tools/toolpolicy/", "/admin/steward_tools/toolgroup/"
SUM = {"action": "fields", "argument-operation": '"add"', "argument-a": "0.1", "argument-b": "0.2"}


@pytest.fixture
def editor(client, staff):
    names = ["change_toolpolicy", *(f"{action}_toolgroup" for action in ("add", "change", "delete"))]
    client.force_login(permit(staff, *names))
    return client


def post(client, url, values):
    return html.unescape(client.post(url, values, follow=True).text)


def http_tool(name, description):
    HttpSource.objects.create(
        name=name, description=description, method="GET", url="https://example.com/", audience="staff"
    )


def test_the_catalogue_takes_a_permission(client, staff):
    client.force_login(staff)
    assert client.get(CATALOGUE).status_code == client.post(f"{CATALOGUE}calculate/", SUM).status_code == 403


def test_agents_are_found_by_name_through_groups_and_with_all_tools(db):
    ToolGroup.objects.create(name="sums", tools=["calculate"])
    Agent.objects.create(name="a_named", allowed_tools=["calculate"])
    Agent.objects.create(name="a_grouped", tool_groups=["sums"])
    Agent.objects.create(name="a_all", all_tools=True)
    Agent.objects.create(name="a_none")

    listing = catalogue()["calculate"]

    assert [s.name for s in listing.agents if not s.in_code] == ["a_all", "a_grouped", "a_named"]
    assert (listing.source, listing.effect, listing.approval) == ("Code", "Only reads", "None")


def test_the_approval_shown_is_the_one_that_applies(db, payroll_tool):
    assert catalogue()["pay_salary"].approval == "The person who asked"
    payroll_tool.approval = lambda args: "none"
    assert catalogue()["pay_salary"].approval == "Depends on the arguments"
    ToolPolicy.objects.create(tool="pay_salary", approval="staff")
    assert catalogue()["pay_salary"].approval == "Staff"


def test_vague_and_near_identical_descriptions_are_flagged(db):
    http_tool("get_invoice_status", "This tool gets the invoice status.")
    http_tool("parcel", "Find out where a customer's parcel is, by its tracking number.")
    http_tool("parcel2", "Find out where a customer's parcel is by the tracking number")
    listings = catalogue()

    assert "vague" in listings["get_invoice_status"].warnings[0]
    assert "nearly that of parcel2" in listings["parcel"].warnings[0]
    assert listings["calculate"].warnings == []


def test_many_tools_come_in_pages_that_keep_the_search_and_compare_across_them(editor):
    for number in range(105):
        http_tool(f"parcel{number:03}", "Finds a consignment by its tracking number.")
    first = html.unescape(editor.get(CATALOGUE, {"q": "consignment"}).text)
    assert 'href="?q=consignment&page=2"' in first
    second = editor.get(CATALOGUE, {"q": "consignment", "page": 2}).text
    assert (first.count("nearly that of"), second.count("nearly that of")) == (100, 5)
    assert "101 to 105 of 105 tools" in second
    assert "nearly that of parcel000, parcel001, parcel002 and 101 more," in second


def test_the_number_of_queries_does_not_grow(editor):
    def queries(first, last):
        for n in range(first, last):
            http_tool(f"t{n}", "<b>bold</b>")
            ToolPolicy.objects.create(tool=f"t{n}", approval="user")
            ToolGroup.objects.create(name=f"g{n}", tools=[f"t{n}"])
            Agent.objects.create(name=f"a{n}", tool_groups=[f"g{n}"], audience="groups")
        with CaptureQueriesContext(connection) as captured:
            page = editor.get(CATALOGUE).text
        assert "&lt;b&gt;bold" in page
        return len(captured)

    assert queries(0, 1) == queries(1, 8)


def test_a_read_tool_is_tried_as_oneself_and_counted(transactional_db, editor, staff):
    url = f"{CATALOGUE}calculate/"
    assert '"result": 0.3' in post(editor, url, SUM)
    assert "The tool gave an error" in post(editor, url, {"action": "json", "json": '{"a": 1}'})
    assert "not valid JSON" in post(editor, url, {"action": "json", "json": "{"})
    assert '"success"' in post(editor, f"{CATALOGUE}current_time/", {"action": "fields"})

    assert [run.user for run in Run.objects.all()] == [staff] * 3
    assert "50% (1 of 2)" in editor.get(CATALOGUE).text


def test_a_trial_waits_for_its_approval(transactional_db, editor):
    ToolPolicy.objects.create(tool="calculate", approval="user")
    assert "needs confirmation" in post(editor, f"{CATALOGUE}calculate/", SUM)

    run = Run.objects.get(status="waiting")
    decision = {"action": "approve", "approval": run.approvals[0].pk}
    assert '"result": 0.3' in post(editor, f"{CATALOGUE}calculate/?run={run.pk}", decision)


def test_a_tool_that_acts_or_is_not_ones_own_cannot_be_tried(editor, payroll_tool):
    assert "change nothing" in post(editor, f"{CATALOGUE}pay_salary/", {"action": "json", "json": "{}"})
    assert "may not use" in post(editor, f"{CATALOGUE}sales_report/", {"action": "json", "json": "{}"})
    assert not Run.objects.exists()


def test_staff_tighten_and_only_a_superuser_loosens(editor, superuser):
    def save(**values):
        post(editor, f"{CATALOGUE}calculate/", {"action": "policy", **values})
        return ToolPolicy.objects.values_list("enabled", "approval").get()

    assert save(enabled="on", approval="staff") == save(enabled="on", approval="user") == (True, "staff")
    assert save(approval="staff") == save(enabled="on", approval="staff") == (False, "staff")
    assert registry.find(["calculate"]) == {}
    editor.force_login(superuser)
    assert save(enabled="on", approval="none") == (True, "none")


def test_editing_a_group_takes_the_rights_of_its_tools_and_agents(editor, payroll_tool):
    post(editor, f"{GROUPS}add/", {"name": "pay", "tools": ["pay_salary"]})
    assert "decides by this text" in post(editor, f"{GROUPS}add/", {"name": "pay", "on_demand": "on"})
    post(editor, f"{GROUPS}add/", {"name": "sums", "tools": ["calculate"]})
    url = f"{GROUPS}{ToolGroup.objects.get(name='sums').pk}/"
    assert ToolGroup.objects.get().tools == ["calculate"]

    Agent.objects.create(name="payer", tool_groups=["sums"], allowed_tools=["pay_salary"])
    assert editor.post(f"{url}change/", {"description": "Pay me"}).status_code == 403
    assert "tools that you may not use: pay_salary" in editor.get(f"{url}change/").text

    Agent.objects.all().delete()
    ToolGroup.objects.update(tools=["pay_salary"])
    assert editor.post(f"{url}change/", {}).status_code == 403


def test_a_group_keeps_a_missing_tool_and_cannot_be_deleted_while_in_use(editor):
    group = ToolGroup.objects.create(name="sums", tools=["gone"])
    Agent.objects.create(name="adder", tool_groups=["sums"])

    post(editor, f"{GROUPS}{group.pk}/change/", {"tools": ["gone", "calculate"]})
    assert "Agent: adder" in post(editor, f"{GROUPS}{group.pk}/delete/", {"post": "yes"})
    assert ToolGroup.objects.get().tools == ["gone", "calculate"]
