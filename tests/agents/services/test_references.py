"""Forms, imports, the doctor and "used by" agree on what a name leads to."""

import pytest
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command

from agents.models import Agent, Budget, EvalCase
from agents.principals import SITE
from agents.services.access import Actor
from agents.services.configuration import save_agent
from agents.services.configuration.inventory import Inventory
from agents.services.configuration.references import AGENT, TOOL, references, users_of
from agents.transfer.document import BadFile
from agents.transfer.importing import import_configuration
from tests.support.agent_kit import make_agent
from tools.models import HttpSource, ToolGroup

pytestmark = pytest.mark.django_db


def doctor(capsys):
    with pytest.raises(CommandError):
        call_command("steward", "doctor")
    return capsys.readouterr().out


@pytest.mark.parametrize("reference", references(Agent), ids=lambda reference: reference.key)
def test_a_name_that_leads_nowhere_is_found_in_every_way(reference, add_agent, capsys):
    key, noun = reference.key, reference.target.noun
    value = "gone" if key in ("preset", "tone") else ["gone"]
    with pytest.raises(ValidationError) as refusal:
        save_agent(Actor(SITE), {"name": "a", key: value})
    assert refusal.value.message_dict == {key: [f"There is no {noun} 'gone'."]}
    with pytest.raises(BadFile, match=f"There is no {noun} 'gone'"):
        import_configuration(f"agents: [{{name: a, {key}: {value}}}]".encode())

    add_agent(name="coded", audience="groups", **{key: value})(lambda self, input, context: None)
    assert f"coded names the {noun} 'gone', which is missing or inactive." in doctor(capsys)


def test_a_tool_whose_source_is_off_may_be_named_and_the_doctor_says_so(capsys):
    HttpSource.objects.create(
        name="weather", url="https://example.com/", description="Weather.", active=False
    )
    save_agent(Actor(SITE), {"name": "a", "allowed_tools": ["weather"]})
    import_configuration(b"tool_groups: [{name: outside, tools: [weather]}]")
    found = doctor(capsys)
    assert "a names the tool 'weather'" in found
    assert "The tool group outside names the tool 'weather'" in found


def test_the_users_of_a_thing_include_those_of_features():
    make_agent("calculate")
    make_agent(name="boss", delegates=["helper"])
    rows = [
        Budget.objects.create(scope="agent", agent="helper", tokens=5),
        EvalCase.objects.create(agent="helper"),
    ]
    group = ToolGroup.objects.create(name="maths", tools=["calculate"])
    [delegating, *others] = users_of(AGENT, "helper", Inventory())
    assert (delegating.name, others) == ("boss", rows)
    assert users_of(TOOL, "calculate", Inventory(), ToolGroup) == [group]
