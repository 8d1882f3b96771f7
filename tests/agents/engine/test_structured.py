import datetime
from typing import Literal

import pydantic
import pytest

import agents
from agents import Output
from agents.definitions.structured import Format
from agents.testing import ScriptedModel, call
from tests.support.agent_kit import make_agent

pytestmark = pytest.mark.django_db

SCHEMA = {"type": "object", "properties": {"risks": {"type": "array"}}, "required": ["risks"]}


class Analysis(pydantic.BaseModel):
    risks: list[str]
    verdict: Literal["sign", "negotiate"] = "sign"


@pytest.fixture
def ask_for(owner, add_agent):
    def ask(response_format):
        @add_agent(allowed_tools=["calculate"])
        def analyst(self, input, context):
            return Output.from_result(self.ask(input.message, response_format=response_format))

        return agents.run("analyst", "Analyse", user=owner)

    return ask


@pytest.mark.parametrize(
    "response_format",
    [
        {"type": "json_object"},
        {"type": "json_object", "schema": SCHEMA},
        {"type": "json_schema", "json_schema": {"name": "analysis", "schema": SCHEMA, "strict": True}},
    ],
)
def test_each_form_gives_data_and_a_fenced_block_is_unwrapped(server, ask_for, response_format):
    server.script('Here it is:\n```json\n{"risks": ["```"]}\n```')
    run = ask_for(response_format)
    assert (run.data, run.answer) == ({"risks": ["```"]}, '{"risks": ["```"]}')


def test_a_model_class_works_with_tools_and_is_asked_again_with_the_error(ask_for):
    turns = call("calculate", operation="add", a=1, b=1), "Prose.", '{"risks": 3}', '{"risks": ["a"]}'
    with ScriptedModel(*turns) as model:
        run = ask_for(Analysis)
    assert run.data == {"risks": ["a"], "verdict": "sign"}
    assert "not valid JSON" in model.requests[2].messages[-1]["content"]
    assert "risks: " in model.requests[3].messages[-1]["content"]
    assert run.conversation.messages.filter(internal=False, role="user").count() == 1


def test_a_model_with_an_address_and_a_date_is_stored_as_json(ask_for):
    source = pydantic.create_model("Source", link=pydantic.HttpUrl, day=datetime.date)
    with ScriptedModel('{"link": "https://example.com/a", "day": "2026-01-02"}'):
        assert ask_for(source).data == {"link": "https://example.com/a", "day": "2026-01-02"}


def test_after_two_corrections_the_run_fails(ask_for):
    with ScriptedModel("[]", "[]", "[]"):
        assert ask_for({"type": "json_object"}).error_code == "invalid_output"


@pytest.mark.parametrize("response_format", ["json", {"type": "json_object", "schema": {"type": "nonsense"}}])
def test_a_wrong_format_is_refused_before_any_call(ask_for, response_format):
    with ScriptedModel():
        assert ask_for(response_format).error_code == "invalid_response_format"


def test_an_admin_agent_carries_a_schema_which_goes_natively_where_it_can(server, owner):
    make_agent(output_schema=SCHEMA)
    server.script('{"risks": []}')
    assert agents.run("helper", "Go", user=owner).data == {"risks": []}
    assert server.requests[0]["response_format"]["json_schema"]["schema"]["required"] == ["risks"]


def test_a_long_fence_that_is_never_closed_is_no_json():
    with pytest.raises(ValueError, match="not valid JSON"):
        Format({}).read("```" + "a" * 1_000_000)
