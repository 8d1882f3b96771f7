import json

import pytest

from agents.models import Agent, Conversation, MasterPrompt, Run, Tone
from agents.services.runs.control import wait_for
from agents.testing import ScriptedModel, call
from tests.agents.admin.configuration.agent_pages import filled, url
from tests.support.editor_fixtures import permit


@pytest.fixture
def attempt(client, agent_editor):
    agent = Agent.objects.create(name="helper", system_prompt="Saved.", audience="groups", active=False)
    agent.groups.create(name="Others")
    client.force_login(agent_editor)

    def attempt(**edits):
        data = filled(client.get(url("agent_change", agent.pk)), **edits)
        return client.post(url("agent_playground", agent.pk), data).json()

    return attempt


def test_it_tries_unsaved_edits_with_history_and_executes_no_action(
    transactional_db, attempt, agent_editor, payroll_tool
):
    permit(agent_editor, "delete_group")
    MasterPrompt.objects.create(text="Rules.")
    Tone.objects.create(key="curt", label="Curt", prompt="Curt.")
    edits = {"system_prompt": "Unsaved.", "tone": "curt", "allowed_tools": ["pay_salary"]}
    with ScriptedModel(call("pay_salary", amount=5), "Paid.") as model:
        reply = attempt(**edits, message="Pay", history=json.dumps([["Hi", "Hello"]]))
        run = wait_for(Run.objects.get(), 20)

    assert reply["prompt"] == "Unsaved.\n\nCurt.\n\nRules."
    assert [m["content"] for m in model.requests[0].messages] == [reply["prompt"], "Hi", "Hello", "Pay"]
    assert (run.answer, run.user, run.via, run.version) == ("Paid.", agent_editor, "playground", None)
    assert (payroll_tool.calls, reply["skipped"]) == ([], ["pay_salary"])
    assert Agent.objects.get().system_prompt == "Saved."
    assert not Conversation.objects.exists()


@pytest.mark.parametrize(
    ("edits", "problem"),
    [
        ({"allowed_tools": ["pay_salary"]}, "may not use"),
        ({"max_turns": 0}, "Turn limit: "),
        ({"message": " "}, "empty"),
        ({"history": "{"}, "earlier messages"),
        ({"history": '[["Hi", 1]]'}, "earlier messages"),
    ],
)
def test_it_says_what_is_wrong_and_starts_nothing(attempt, payroll_tool, edits, problem):
    assert problem in attempt(**{"message": "Hi"} | edits)["problems"][0]
    assert not Run.objects.exists()


def test_the_prompt_is_shown_without_a_run_even_before_the_agent_has_a_name(client, agent_editor):
    client.force_login(agent_editor)
    data = filled(client.get(url("agent_add")), system_prompt="New.")
    assert client.post(url("agent_playground"), data).json() == {"prompt": "New."}
    agent_editor.user_permissions.clear()
    assert client.post(url("agent_playground"), data).status_code == 403
