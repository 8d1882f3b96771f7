"""A rename takes along what names the thing, or is refused."""

import random

import pytest
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import IntegrityError

from agents.models import Agent, ApiKey, Budget, Draft, EvalCase, Preset, PublishedTool, Tone, Version
from agents.services.configuration import save_agent, versions
from agents.services.site.setup import prepare_site
from agents.transfer.importing import import_configuration
from tests.agents.renaming.kit import ROOT, make_preset, make_server, rename, rules
from tests.support.agent_kit import make_agent
from tests.tools.sources.django_models.ledger import ACCOUNTS
from tools import registry
from tools.models import HttpSource, ModelSource, ToolGroup, ToolPolicy

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


def test_a_tool_takes_along_all_that_names_it(http_tool):
    source, agent = http_tool("pay"), make_agent("calculate", "pay", system_prompt="pay")
    ToolPolicy.objects.create(tool="pay", enabled=False, approval="staff")
    ToolGroup.objects.create(name="pay", tools=["pay"])
    PublishedTool.objects.create(tool="pay")
    recording = {"offered_tools": ["pay"], "tool_results": [{"tool": "pay", "result": "pay"}]}
    EvalCase.objects.create(
        agent="helper", calls=[{"tool": "pay", "arguments": {"tool": "pay"}}], **recording
    )
    versions.save_draft(ROOT, agent, {"allowed_tools": ["pay"]})

    rename(source, "send")

    assert rules() == {"send": (False, "staff")}
    assert registry.find(["send"]) == {}
    assert ToolGroup.objects.get(name="pay").tools == ["send"]
    assert [(row.tool, row.name) for row in PublishedTool.objects.all()] == [("send", "pay")]
    assert EvalCase.objects.get().calls == [{"tool": "send", "arguments": {"tool": "pay"}}]
    assert EvalCase.objects.get().recording == {
        "tools": ["send"],
        "results": [{"tool": "send", "result": "pay"}],
    }
    agent.refresh_from_db()
    assert (agent.allowed_tools, agent.system_prompt) == (["calculate", "send"], "pay")
    assert versions.publish_draft(ROOT, agent).allowed_tools == ["send"]
    versions.restore(ROOT, Version.objects.get(number=1))
    assert Agent.objects.values_list("allowed_tools", "version").get() == (["calculate", "send"], 3)


@pytest.mark.parametrize(
    ("key", "make", "listed"),
    [
        ("preset", make_preset, str),
        ("tone", lambda key: Tone.objects.create(key=key, label=key, prompt=key), str),
        ("tool_groups", lambda name: ToolGroup.objects.create(name=name), lambda name: [name]),
        ("delegates", lambda name: make_agent(name=name), lambda name: [name]),
        ("groups", lambda name: Group.objects.create(name=name), lambda name: [name]),
    ],
)
def test_drafts_and_versions_follow_a_swap(key, make, listed):
    first, second = make("first"), make("second")
    agent = save_agent(ROOT, {"name": "helper", key: listed("first")})
    versions.save_draft(ROOT, agent, {key: listed("second")})

    for row, name in [(first, "spare"), (second, "first"), (first, "second")]:
        rename(row, name)

    versions.publish_draft(ROOT, agent)
    versions.restore(ROOT, Version.objects.get(subject="helper", number=1))
    kept = Version.objects.filter(subject="helper").order_by("number")
    assert [version.values[key] for version in kept] == [listed(n) for n in ("second", "first", "second")]


def test_a_group_may_have_any_name_and_adds_no_version():
    group, _other = Group.objects.create(name='A "Büro" 100%'), Group.objects.create(name="B")
    agent = save_agent(ROOT, {"name": "helper", "groups": ["B", group.name]})
    rename(group, "C")
    assert save_agent(ROOT, {}, agent=agent).version == 1


def test_a_model_source_takes_the_rules_of_unticked_operations_but_not_of_namesakes(http_tool):
    source = ModelSource.objects.create(**ACCOUNTS | {"name": "a", "operations": ["search"]})
    http_tool("get_a")
    make_agent("search_a", "update_a", "get_a")
    for name in ("search_a", "update_a", "get_a"):
        ToolPolicy.objects.create(tool=name, approval="staff")
    rename(source, "b")
    assert Agent.objects.get().allowed_tools == ["search_b", "update_b", "get_a"]
    assert set(rules()) == {"search_b", "update_b", "get_a"}


def test_an_mcp_server_takes_its_tools_along():
    server = make_server("crm", "find", "odd.name")
    names = [tool.tool_name for tool in server.tools.all()]
    make_agent(*names)
    for name in [*names, "crm__withdrawn"]:
        ToolPolicy.objects.create(tool=name, approval="staff")
    rename(server, "sales")
    rename(server.tools.get(name="find"), "search")
    tools = registry.find(Agent.objects.get().allowed_tools)
    assert [tool.approval_for({}) for tool in tools.values()] == ["staff", "staff"]
    assert set(rules()) == {*tools, "sales__withdrawn"}


def test_a_source_that_code_hides_leaves_the_agents_and_keeps_the_rule(http_tool):
    source = http_tool("calculate")
    make_agent("calculate")
    ToolPolicy.objects.create(tool="calculate", approval="staff")
    rename(source, "sums")
    assert Agent.objects.get().allowed_tools == ["calculate"]
    assert rules() == dict.fromkeys(["calculate", "sums"], (True, "staff"))


@pytest.mark.parametrize(
    ("leave", "reason"),
    [
        (lambda: ToolPolicy.objects.create(tool="get_b", approval="user"), "a rule in the tool catalogue"),
        (lambda: PublishedTool.objects.create(tool="get_b"), "the published tool get_b"),
        (lambda: make_agent("get_b", name="other"), "the agent other"),
        (lambda: ModelSource.objects.create(**ACCOUNTS | {"name": "b", "active": False}), "Another tool"),
    ],
)
def test_a_name_that_is_taken_or_left_over_is_refused(http_tool, leave, reason):
    source = http_tool("pay")
    ToolPolicy.objects.create(tool="pay", approval="staff")
    leave()
    with pytest.raises(ValidationError, match=reason):
        rename(source, "get_b")
    assert (HttpSource.objects.get().name, rules()["pay"]) == ("pay", (True, "staff"))


def test_a_left_over_rule_that_says_nothing_gives_way(http_tool):
    ToolPolicy.objects.bulk_create([ToolPolicy(tool="send"), ToolPolicy(tool="pay", enabled=False)])
    rename(http_tool("pay"), "send")
    assert rules() == {"send": (False, "none")}


def test_what_code_or_a_setting_names_keeps_its_name(http_tool, add_agent, configure):
    add_agent(name="coded", allowed_tools=["pay"], tone="curt")(lambda self, input, context: None)
    configure(TITLE_PRESET="small")
    for row in (http_tool("pay"), Tone.objects.create(key="curt")):
        with pytest.raises(ValidationError, match=r"The agent coded names \w+ in code"):
            rename(row, "other")
    with pytest.raises(ValidationError, match="TITLE_PRESET"):
        rename(make_preset("small"), "other")


def test_the_environments_preset_keeps_its_key_while_the_variables_are_set(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    prepare_site()
    with pytest.raises(ValidationError, match="OPENAI_BASE_URL"):
        rename(Preset.objects.get(), "mine")
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    rename(Preset.objects.get(), "mine")


def test_an_unused_agent_takes_its_history_budget_and_keys_along(owner):
    agent = make_agent(delegates=["helper"])
    Budget.objects.create(scope="agent", agent="helper", tokens=5)
    ApiKey.objects.create(user=owner, agents=["helper"])
    EvalCase.objects.create(agent="helper", calls=[{"tool": "ask_helper"}, {"tool": "helper"}])
    rename(agent, "aide")
    assert (Budget.objects.get().agent, ApiKey.objects.get().agents) == ("aide", ["aide"])
    assert EvalCase.objects.get(agent="aide").calls == [{"tool": "ask_aide"}, {"tool": "helper"}]
    assert (str(Version.objects.get()), Agent.objects.get().delegates) == ("aide 1", ["aide"])
    make_agent(name="gone").delete()
    with pytest.raises(ValidationError, match="versions of gone"):
        rename(agent, "gone")


def test_nothing_moves_unless_the_name_is_saved(http_tool):
    source = http_tool("pay")
    ToolPolicy.objects.create(tool="pay", enabled=False)
    source.name = "send"
    source.save(update_fields=["description"])
    source.description = None
    with pytest.raises(IntegrityError):
        source.save()
    assert set(rules()) == {"pay"}


def test_an_import_under_another_name_adds_and_takes_nothing_away(http_tool):
    http_tool("pay")
    ToolPolicy.objects.create(tool="pay", approval="staff")
    entry = "{name: send, description: Pays., method: POST, url: 'https://pay.test/', audience: users}"
    import_configuration(f"http_tools: [{entry}]".encode())
    assert (HttpSource.objects.count(), rules()) == (2, {"pay": (True, "staff")})


@pytest.mark.parametrize("seed", range(3))
def test_after_any_renames_each_tool_has_its_own_rule_and_users(http_tool, seed):
    chance, levels = random.Random(seed), ["none", "user", "staff"]
    sources = [http_tool(name, approval="none") for name in "abc"]
    ToolPolicy.objects.bulk_create(
        ToolPolicy(tool=n, approval=level) for n, level in zip("abc", levels, strict=True)
    )
    versions.save_draft(ROOT, make_agent("a", "b"), {"allowed_tools": ["c"]})
    for _ in range(8):
        rename(chance.choice(sources), chance.choice(sorted(set("abcd") - {each.name for each in sources})))
        names = [source.name for source in sources]
        assert [tool.approval_for({}) for tool in registry.find(names).values()] == levels
        assert Agent.objects.get().allowed_tools + Draft.objects.get().changes["allowed_tools"] == names
