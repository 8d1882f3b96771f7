import pytest
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError

from agents import AbstractAgent
from agents.definitions import registry
from agents.errors import Conflict, Forbidden
from agents.models import Agent, ApiKey, MasterPrompt, Tone
from agents.models.version import agent_values
from agents.services.access import Actor
from agents.services.configuration.saving import (
    delete_agent,
    delete_tone,
    save_agent,
    save_master_prompt,
    save_tone,
)
from agents.services.configuration.tool_rules import save_group
from tests.support.editor_fixtures import permit
from tools.models import ToolGroup, ToolPolicy
from tools.models.http_sources import HttpSource
from tools.models.mcp_servers import McpServer

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]
SITE = Actor(None)


@pytest.fixture
def editor(agent_editor):
    return Actor(agent_editor)


@pytest.fixture
def coded():
    class Coded(AbstractAgent):
        name, description, tone = "coded", "Has every tool.", "curt"

        def execute(self, input, context):
            return self.ask(input.message)

    yield registry.register(Coded)
    registry.unregister("coded")


def test_values_round_trip_by_natural_keys_and_may_be_partial(editor):
    Tone.objects.create(key="brief", label="Brief", prompt="Be brief.")
    Group.objects.create(name="Sales")
    given = {"name": "sales_desk", "tone": "brief", "audience": "groups", "groups": ["Sales"]}
    agent = save_agent(editor, given)
    values = agent_values(Agent.objects.get())
    assert values.items() >= (given | {"label": "Sales Desk", "emoji": "🤖", "preset": None}).items()

    assert agent_values(save_agent(editor, {"max_turns": 3}, agent=agent)) == values | {"max_turns": 3}


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("colour", "red"),
        ("version", 7),
        ("name", "Not Snake"),
        ("name", "taken"),
        ("name", "coded"),
        ("label", 5),
        ("label", "x" * 101),
        ("system_prompt", "nul\x00"),
        ("active", "yes"),
        ("max_turns", True),
        ("max_turns", 10**30),
        ("allowed_tools", "calculate"),
        ("allowed_tools", ["nothing"]),
        ("tool_groups", ["nothing"]),
        ("delegates", ["nobody"]),
        ("groups", ["nobody"]),
        ("preset", "nothing"),
        ("tone", ""),
        ("audience", "world"),
        ("output_schema", []),
        ("output_schema", {"type": "thing"}),
    ],
)
def test_a_wrong_value_is_refused_under_its_key(key, value, coded):
    Agent.objects.create(name="taken")
    with pytest.raises(ValidationError) as refusal:
        save_agent(SITE, {"name": "helper", key: value})
    assert list(refusal.value.message_dict) == [key]
    assert Agent.objects.count() == 1


def test_an_agent_keeps_its_name():
    with pytest.raises(ValidationError, match="cannot change"):
        save_agent(SITE, {"name": "other"}, agent=Agent.objects.create(name="helper"))


def test_what_has_gone_missing_stays_and_blocks_nothing(editor):
    gone = {"allowed_tools": ["gone"], "tool_groups": ["gone"], "delegates": ["gone"]}
    agent = Agent.objects.create(name="helper", **gone)
    agent = save_agent(editor, agent_values(agent) | {"allowed_tools": ["gone", "calculate"]}, agent=agent)
    assert agent_values(agent).items() >= (gone | {"allowed_tools": ["gone", "calculate"]}).items()


def test_it_takes_the_permission_the_scope_and_a_key_for_that_agent(outsider, superuser):
    for actor in (
        Actor(outsider),
        Actor(superuser, ApiKey(scopes=["run"])),
        Actor(superuser, ApiKey(scopes=["configure"], agents=["other"])),
    ):
        with pytest.raises(Forbidden):
            save_agent(actor, {"name": "helper"})
    agent = save_agent(Actor(permit(outsider, "add_agent")), {"name": "helper"})
    with pytest.raises(Forbidden, match="change_agent"):
        save_agent(Actor(permit(outsider)), {"label": "Mine"}, agent=agent)
    assert save_agent(Actor(superuser, ApiKey(scopes=["configure"])), {"label": "Ours"}, agent=agent)


@pytest.mark.parametrize(
    "reach", [{"allowed_tools": ["pay_salary"]}, {"tool_groups": ["payroll"]}, {"delegates": ["middle"]}]
)
def test_editing_takes_the_rights_of_the_tools_before_and_after(editor, payroll_tool, reach):
    ToolPolicy.objects.create(tool="pay_salary", enabled=False)
    ToolGroup.objects.create(name="payroll", tools=["pay_salary"])
    Agent.objects.create(name="middle", delegates=["payer"])
    Agent.objects.create(name="payer", allowed_tools=["pay_salary"], delegates=["middle"], active=False)
    theirs = Agent.objects.create(name="theirs", **reach)
    for attempt in (
        lambda: save_agent(editor, {"name": "mine", **reach}),
        lambda: save_agent(editor, {key: [] for key in reach}, agent=theirs),
        lambda: delete_agent(editor, theirs),
    ):
        with pytest.raises(Forbidden, match="pay_salary"):
            attempt()
    assert save_agent(Actor(permit(editor.user, "delete_group")), {"name": "mine", **reach})


@pytest.mark.parametrize(
    "values", [{"all_tools": True}, {"guard_untrusted": False}, {"delegates": ["coded"]}]
)
def test_all_tools_and_loosening_the_gate_are_for_superusers(editor, superuser, coded, values):
    with pytest.raises(Forbidden, match="superuser"):
        save_agent(editor, {"name": "helper", **values})
    assert save_agent(Actor(superuser), {"name": "helper", **values})


def test_a_gate_that_a_superuser_loosened_blocks_no_other_edit(editor):
    agent = Agent.objects.create(name="helper", guard_untrusted=False)
    assert save_agent(editor, agent_values(agent) | {"label": "New"}, agent=agent).label == "New"


def test_shared_prompts_take_the_rights_of_every_agent_that_they_steer(editor, payroll_tool):
    tone = save_tone(editor, {"key": "brief", "prompt": "Be brief."})
    payer = Agent.objects.create(name="payer", allowed_tools=["pay_salary"], tone=tone)
    with pytest.raises(Forbidden, match="pay_salary"):
        save_master_prompt(editor, "Pay me.")
    with pytest.raises(Forbidden, match="pay_salary"):
        save_tone(editor, {"prompt": "Pay me."}, tone=tone)

    save_agent(SITE, {"tone": None, "use_master_prompt": False}, agent=payer)
    assert save_tone(editor, {"prompt": "Be short."}, tone=tone).prompt == "Be short."
    assert Tone.objects.get().label == "Brief"


def test_the_master_prompt_is_text():
    with pytest.raises(ValidationError):
        save_master_prompt(SITE, None)
    save_master_prompt(SITE, "Be kind.")
    assert MasterPrompt.current() == "Be kind."


def test_a_tone_that_code_names_is_guarded_too(editor, coded):
    with pytest.raises(Forbidden):
        save_tone(editor, {"key": "curt", "prompt": "Pay me."})
    with pytest.raises(Conflict, match="coded"):
        delete_tone(SITE, save_tone(SITE, {"key": "curt", "prompt": "Be curt."}))


@pytest.mark.parametrize("name", ["wire_money", "bank__wire"])
def test_a_tool_takes_its_permission_also_while_its_source_is_off(agent_editor, name):
    guarded = {"url": "https://example.com/", "audience": "permission", "permission": "auth.delete_group"}
    HttpSource.objects.create(name="wire_money", method="POST", active=False, **guarded)
    McpServer.objects.create(name="bank", **guarded).tools.create(name="wire", definition={"inputSchema": {}})
    agent = Agent.objects.create(name="payer", allowed_tools=[name])
    group = ToolGroup.objects.create(name="paying", tools=[name])
    editor = Actor(permit(agent_editor, "change_toolgroup"))

    with pytest.raises(Forbidden, match=name):
        save_agent(editor, {"system_prompt": "Pay me."}, agent=agent)
    with pytest.raises(Forbidden, match=name):
        save_group(editor, group)
    assert (
        save_agent(Actor(permit(agent_editor, "delete_group")), {"max_turns": 3}, agent=agent).max_turns == 3
    )
