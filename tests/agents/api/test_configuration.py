from datetime import timedelta

import pytest

from agents.api.views.agents import AgentSettings
from agents.models import Agent, Preset, Provider, Spending
from agents.models.version import AGENT_KEYS
from tests.agents.api.conftest import error_of, grant, with_key

pytestmark = pytest.mark.postgres


@pytest.fixture
def editor(staff, model):
    return with_key(grant(staff, "add_agent", "change_agent"), "configure")


def test_every_setting_of_an_agent_can_be_sent():
    assert tuple(AgentSettings.model_fields) == AGENT_KEYS


def test_a_user_sees_the_agents_for_them_and_no_settings(api):
    Agent.objects.create(name="internal", audience="staff")
    expected = {"name": "helper", "label": "Helper", "emoji": "🤖", "description": "", "starters": ["Hi"]}
    listed = api.read("agents/")["results"]
    assert expected in listed
    assert api.read("agents/helper/") == expected
    assert "internal" not in [agent["name"] for agent in listed]
    assert error_of(api.call("GET", "agents/internal/")) == (404, "agent_not_found")
    assert api.call("GET", "agents/?configured=true").status_code == 403


def test_an_agent_is_created_and_changed_in_part(editor):
    created = editor.call("POST", "agents/", {"name": "sums", "allowed_tools": ["calculate"]})
    assert created.status_code == 201
    changed = editor.call("PATCH", "agents/sums/", {"system_prompt": " Add.\n", "active": False}).json()
    news = {"system_prompt": " Add.\n", "active": False, "version": 2}
    assert changed["configuration"] == created.json()["configuration"] | news
    assert editor.read("agents/sums/") == changed
    assert changed in editor.read("agents/?configured=true")["results"]


def test_settings_go_back_as_they_came_unless_someone_was_quicker(editor):
    settings = editor.read("agents/helper/")["configuration"]
    assert editor.call("PATCH", "agents/helper/", settings | {"label": "First"}).status_code == 200
    assert error_of(editor.call("PATCH", "agents/helper/", settings)) == (409, "edit_conflict")


@pytest.mark.parametrize(
    "values",
    [{"name": "helper"}, {"name": "Bad"}, {"allowed_tools": ["no"]}, {"max_turns": 0}, {"label": None}],
)
def test_a_wrong_setting_is_named(editor, values):
    reply = editor.call("POST", "agents/", {"name": "sums"} | values)
    assert error_of(reply) == (400, "invalid_request")
    assert reply.json()["error"]["message"].startswith(f"{next(iter(values))}: ")


def test_an_editor_cannot_give_more_than_they_hold(editor):
    assert error_of(editor.call("PATCH", "agents/helper/", {"all_tools": True})) == (403, "forbidden")


def test_tools_and_presets_are_listed_without_secrets(editor):
    Provider.objects.update(base_url="http://127.0.0.1:9/private", api_key_env="private")
    Preset.objects.update(parameters={"token": "private"})
    presets = editor.read("presets/")["results"]
    assert [preset["key"] for preset in presets if preset["active"]] == ["scripted"]
    assert "private" not in str(presets)
    tools = {tool["name"]: tool for tool in editor.read("tools/")["results"]}
    assert (tools["calculate"]["effect"], tools["calculate"]["available"]) == ("read", True)
    assert "operation" in tools["calculate"]["parameters"]["properties"]


def test_usage_is_ones_own_or_everyones_with_log_rights(api, model, teammate, staff):
    Preset.objects.update(input_price=1000, output_price=2000)
    model.script("a", "b", "c")
    api.ask(), api.ask(), with_key(teammate).ask()
    (own,) = api.read("usage/")["results"]
    assert (own["calls"], own["input_tokens"], own["cost"]) == (2, 20, "0.04")

    reader = with_key(grant(staff, "view_run"), "logs")
    first = reader.read("usage/?by=day,user&limit=1")
    rows = first["results"] + reader.read(first["next"])["results"]
    assert [(row["user"], row["calls"]) for row in rows] == [("owner", 2), ("teammate", 1)]
    day = Spending.objects.first().day
    assert reader.read(f"usage/?since={day}&until={day}")["results"][0]["calls"] == 3
    assert reader.read(f"usage/?since={day + timedelta(days=1)}")["results"][0]["calls"] == 0
    assert error_of(reader.call("GET", "usage/?by=colour"))[0] == 400
