import sys

import pytest
from django.core import checks
from django.core.exceptions import ImproperlyConfigured

import agents
from agents import AbstractAgent, AgentInterface, Input, Output
from agents.apps import refuse_openai_agents
from agents.checks import check_installation
from agents.conf import Settings
from agents.definitions import catalog, registry
from agents.testing import ScriptedModel
from tests.support.agent_kit import make_agent
from tools import Tool


class ContractReader(AbstractAgent):
    name = "contract_reader"
    description = "Reads."

    def execute(self, input, context):
        return self.ask(input.message)


def test_the_defaults():
    agent = ContractReader()
    assert (agent.label, agent.emoji, agent.system_prompt, agent.preset, agent.tone) == (
        "Contract Reader",
        "🤖",
        "",
        None,
        None,
    )
    assert (agent.use_master_prompt, agent.allowed_tools, agent.use_tools) == (False, (), True)
    assert (agent.max_turns, agent.audience) == (10, "staff")
    labels = {"agent": "contract_reader", "module": "agent", "action": "mine"}
    assert agent.build_ask_options(action="mine", stateless=True) == {
        **labels,
        "tools": True,
        "stateless": True,
    }


def test_calling_or_asking_without_a_context_is_explained():
    with pytest.raises(TypeError, match=r"without a context.*agents\.run"):
        ContractReader().call(Input("Hi"))
    with pytest.raises(TypeError, match="no context"):
        ContractReader().ask("Hi")


@pytest.mark.parametrize(
    ("attributes", "complaint"),
    [
        ({"name": "Not Snake"}, "snake_case"),
        ({"description": ""}, "description"),
        ({"audience": "everyone"}, "audience"),
        ({"allowed_tools": "calculate"}, "must be a list"),
        ({"allowed_tools": [Tool]}, "names or instances"),
        ({"name": "taken"}, "Two agents are named 'taken'"),
    ],
)
def test_a_faulty_agent_stops_start_up(add_agent, attributes, complaint):
    add_agent(name="taken")(ContractReader.execute)
    with pytest.raises(ImproperlyConfigured, match=complaint):
        registry.register(type("Faulty", (ContractReader,), attributes))


@pytest.mark.django_db
def test_agents_are_discovered_in_installed_apps(tmp_path, monkeypatch, settings, owner):
    (tmp_path / "found_app").mkdir()
    (tmp_path / "found_app/__init__.py").touch()
    (tmp_path / "found_app/ai_agents.py").write_text(
        "from agents import AbstractAgent, Output\n"
        "class Base(AbstractAgent):\n    def execute(self, input, context): return Output('full')\n"
        "class Full(Base):\n    name, description = 'found_full', 'd'\n"
        "class Minimal:\n    name, description, audience = 'found_minimal', 'd', 'users'\n"
        "    def call(self, input, context): return context.ask(input.message)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(registry, "_agents", {})
    settings.INSTALLED_APPS = [*settings.INSTALLED_APPS, "found_app"]
    assert isinstance(agents.resolve("found_minimal"), AgentInterface)
    assert agents.run("found_full", "Hi", user=None).answer == "full"
    with ScriptedModel("minimal"):
        assert agents.run("found_minimal", "Hi", user=owner).answer == "minimal"
    del sys.modules["found_app"], sys.modules["found_app.ai_agents"]


@pytest.mark.django_db(transaction=True)
def test_a_code_agent_wins_over_an_admin_agent_with_a_warning(add_agent, owner):
    row = make_agent(name="twin_agent", description="From the admin.")
    assert (row.label, agents.resolve("twin_agent").description) == ("Twin Agent", "From the admin.")
    add_agent(name="twin_agent")(lambda self, input, context: Output("From code."))
    assert agents.run("twin_agent", "Hi", user=owner).answer == "From code."
    assert [spec.in_code for spec in catalog.all_specs() if spec.name == "twin_agent"] == [True]
    assert "steward.W003" in [
        message.id for message in checks.run_checks(tags=["steward"], databases=["default"])
    ]


def test_mistakes_in_the_settings_are_flagged(configure):
    assert check_installation() == []
    configure(LEASE_SECOND=5, MAX_CRASHES="3", HTTP_ALLOWED_HOSTS="example.com")
    assert sorted(message.id for message in check_installation()) == [
        "steward.E002",
        "steward.E002",
        "steward.W001",
    ]


def test_every_default_may_be_written_out_and_what_the_manual_switches_off_too(configure):
    configure(**{name: getattr(Settings, name) for name in dir(Settings) if name.isupper()})
    assert check_installation() == []
    configure(PROVIDER_WAIT_SECONDS=0, MAIL_CUSTOMERS_AFTER_SECONDS=None)
    assert check_installation() == []


def test_it_refuses_to_start_beside_openai_agents(tmp_path, monkeypatch):
    (tmp_path / "openai_agents-1.0.dist-info").mkdir()
    (tmp_path / "openai_agents-1.0.dist-info/METADATA").write_text("Name: openai-agents\nVersion: 1.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ImproperlyConfigured, match="both install a package named"):
        refuse_openai_agents()


@pytest.mark.django_db
def test_the_scripted_model_is_strict(owner):
    make_agent()
    with pytest.raises(AssertionError, match="no turn left"), ScriptedModel():
        agents.run("helper", "Hi", user=owner)
    with pytest.raises(AssertionError, match="never asked"), ScriptedModel("Unused."):
        pass
