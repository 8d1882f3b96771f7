import json
from decimal import Decimal
from urllib.parse import urlencode

import pytest
from django.core.management import CommandError, call_command
from lxml import html

import agents
from agents.models import Agent, Version
from agents.services.access import Actor
from agents.services.access.keys import create_key
from agents.testing import ScriptedModel
from tests.agents.features.workflows.kit import add, make_workflow, note
from tests.support.agent_kit import grant, make_agent

pytestmark = pytest.mark.django_db

PAGES = "/admin/steward/workflow/"


def form_of(client, address):
    return dict(html.fromstring(client.get(address).text).get_element_by_id("workflow_form").form_values())


def test_values_get_their_types_back_and_an_untouched_form_changes_nothing(boss, sent):
    steps = [add("sum", Decimal("54.00"), 12345678901234567890), note("n", "42"), {"key": "w", "wait": 90}]
    flow = make_workflow(*steps)
    address = f"{PAGES}{flow.pk}/change/"
    form = form_of(boss, address)

    assert boss.post(address, form).status_code == 302
    assert Version.objects.filter(subject="flow").count() == 1

    edited = json.loads(form["steps"])
    edited[1] |= {"args": {"text": "43"}, "for_each": '[1, "{sum.result}"]'}
    boss.post(address, form | {"steps": json.dumps(edited)})
    flow.refresh_from_db()
    assert flow.steps == [steps[0], note("n", "43", for_each=[1, "{sum.result}"]), steps[2]]
    assert '"43"' in boss.get(f"{PAGES}versions/flow/").text.replace("&quot;", '"').replace(
        "<ins>", ""
    ).replace("</ins>", "").replace("<del>42</del>", "")


@pytest.mark.parametrize("steps", ["[]", "{", "[1]", '[{"key": ["a"], "tool": {}, "args": 3}]'])
def test_bad_steps_are_refused_and_stay_in_the_form(boss, steps):
    form = form_of(boss, f"{PAGES}add/") | {"name": "flow", "steps": steps}

    page = html.fromstring(boss.post(f"{PAGES}add/", form).text)

    assert page.xpath('//*[@id="id_steps_error"]/li')
    assert (page.get_element_by_id("id_steps").text.strip(), Agent.objects.count()) == (steps, 0)
    assert boss.post(f"{PAGES}check/", form).status_code in (200, 400)


def test_the_permissions_of_agents_apply_and_each_list_has_its_own_kind(client, staff):
    flow, agent = make_workflow(add("sum", 1, 2), name="my_flow"), make_agent(name="my_agent")
    client.force_login(staff)
    assert {client.get(PAGES).status_code, client.post(f"{PAGES}{flow.pk}/check/").status_code} == {403}

    grant(staff, "steward.view_agent")
    lists = [client.get(address).text for address in (PAGES, "/admin/steward/agent/")]
    assert [("my_flow" in each, "my_agent" in each) for each in lists] == [(True, False), (False, True)]
    assert client.get(f"/admin/steward/agent/{flow.pk}/change/?version=draft").url == (
        f"{PAGES}{flow.pk}/change/?version=draft"
    )
    assert client.get(f"{PAGES}{agent.pk}/change/").status_code == 404
    assert client.post(f"{PAGES}{flow.pk}/change/", {"steps": "[]"}).status_code == 403


def test_a_draft_is_published_and_a_deleted_workflow_comes_back(boss):
    flow = make_workflow({"key": "a", "say": "old"})
    address = f"{PAGES}{flow.pk}/change/"
    boss.post(address, form_of(boss, address) | {"steps": '[{"key": "a", "say": "new"}]', "_draft": "1"})
    assert agents.run("flow", "Hi", user=None).answer == "old"

    boss.post(f"{PAGES}{flow.pk}/draft/", {"publish": "1"})
    assert agents.run("flow", "Hi", user=None).answer == "new"

    boss.post(f"{PAGES}{flow.pk}/delete/", {"post": "yes"})
    assert not Agent.objects.exists()
    boss.post("/admin/steward/agent/versions/flow/1/restore/")
    assert agents.run("flow", "Hi", user=None).answer == "old"


def test_the_run_page_shows_the_path_and_keeps_text_as_text(boss, owner):
    make_workflow(
        {"key": "first", "say": "<img src=x>"},
        {"key": "second", "say": "No", "when": "{input.message} = <b>"},
        {"key": "third", "approval": "Fine?"},
        {"key": "fourth", "say": "Done"},
    )
    run = agents.run("flow", "Hi", user=owner)

    panel = html.fromstring(boss.get(f"/admin/steward/run/{run.pk}/change/").text).get_element_by_id(
        "steward-path"
    )

    states = [box.get("class").split()[1] for box in panel.xpath(".//*[@data-key]")]
    assert states == ["sw-succeeded", "sw-skipped", "sw-waiting", "sw-unreached"]
    assert ("<img src=x>" in panel.text_content(), panel.xpath(".//img | .//b")) == (True, [])


def test_programs_can_make_one_and_are_told_when_it_waits_for_a_time(client, superuser):
    headers = {
        "Authorization": f"Bearer {create_key(Actor(superuser), superuser, name='k', scopes=['all'])[1]}"
    }

    def post(path, **body):
        return client.post(path, body, "application/json", headers=headers)

    steps = [{"key": "pause", "wait": "2 hours"}]
    assert post("/api/v1/agents/", name="flow", steps=steps).json()["configuration"]["steps"] == steps
    assert "Give a length" in post("/api/v1/agents/", name="bad", steps=[{"key": "a", "wait": "x"}]).text

    run = agents.run("flow", "Hi", user=superuser)
    described = client.get(f"/api/v1/runs/{run.pk}/", headers=headers).json()
    assert (described["status"], described["delay"]["code"], described["approvals"]) == (
        "waiting",
        "timer",
        [],
    )


@pytest.mark.django_db(transaction=True)
def test_callers_who_cannot_come_back_are_not_kept_waiting_for_a_time(client, superuser, capsys):
    make_workflow({"key": "pause", "wait": "2 hours"})
    headers = {
        "Authorization": f"Bearer {create_key(Actor(superuser), superuser, name='k', scopes=['all'])[1]}"
    }
    body = {"model": "flow", "messages": [{"role": "user", "content": "Hi"}]}

    whole = client.post("/openai/v1/chat/completions", body, "application/json", headers=headers)
    streamed = client.post(
        "/openai/v1/chat/completions", body | {"stream": True}, "application/json", headers=headers
    )
    with pytest.raises(CommandError) as stop:
        call_command("steward", "ask", "flow", "Hi")

    assert whole.json()["choices"][0]["message"]["content"].startswith("Waiting until")
    assert b"Waiting until" in b"".join(streamed)
    assert (stop.value.returncode, "Waiting until" in capsys.readouterr().err) == (3, True)


@pytest.mark.django_db(transaction=True)
def test_a_run_is_saved_as_a_test_and_replayed(boss, owner, sent):
    make_agent(name="writer")
    make_workflow(
        add("sum", 1, 2), note("n", "x"), {"key": "say", "agent": "writer", "message": "{sum.result}"}
    )
    with ScriptedModel("Three.", "Three again.") as model:
        run = agents.run("flow", "Go", user=owner)
        address = f"/admin/steward/evalcase/from-run/{run.pk}/"
        page = html.fromstring(boss.get(address, follow=True).text)
        [form] = page.xpath('//form[@id="evalcase_form"]')
        reply = boss.post(
            address,
            urlencode([(k, v.strip()) for k, v in form.form_values()]),
            "application/x-www-form-urlencoded",
        )
        assert reply.status_code == 302, reply.context["errors"]
        call_command("steward", "eval", "flow")

    assert model.requests[1].messages[-1]["content"] == "3"
    assert list(agents.models.Tone.objects.values_list("prompt", flat=True)) == ["x"]


def test_the_timeline_says_that_a_timer_waits(boss, owner):
    make_workflow({"key": "pause", "wait": "2 hours"})
    page = boss.get(f"/admin/steward/run/{agents.run('flow', 'Hi', user=owner).pk}/change/")
    assert html.fromstring(page.text).xpath("//summary//*[contains(@class, 'sl-badge')]/text()") == [
        "Waiting"
    ]


@pytest.mark.parametrize(("key", "heading"), [("approve", "Approve"), ("second_look", "Second look")])
def test_the_inbox_does_not_repeat_a_steps_name(boss, owner, key, heading):
    make_workflow({"key": key, "approval": "Fine?"})
    agents.run("flow", "Hi", user=owner)
    page = html.fromstring(boss.get("/admin/steward/approval/").text)
    assert page.xpath("normalize-space(//article/h2)") == heading
