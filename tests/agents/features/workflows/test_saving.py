import pytest
from django.core.exceptions import ValidationError

import agents
from agents.errors import Forbidden
from agents.models import Agent, Version
from agents.principals import SITE
from agents.services.access import Actor
from agents.services.configuration.saving import save_agent
from agents.services.site import doctor
from agents.testing import ScriptedModel, decide
from agents.transfer.document import BadFile
from agents.transfer.exporting import export_configuration
from agents.transfer.importing import import_configuration
from tests.agents.features.workflows.kit import add, make_workflow, note, path
from tests.support.agent_kit import grant, make_agent
from tools.models import ModelSource

pytestmark = pytest.mark.django_db

SAY = {"key": "first", "say": "Hi"}
ASK = {"key": "first", "agent": "sorter", "message": "Hi"}
FILE = b"""
version: 1
agents:
  - {name: writer, audience: users, delegates: [quote]}
workflows:
  - name: outer
    steps: [{key: inner, agent: quote, data: "{input.data}"}]
  - name: quote
    description: Adds the fee and words the offer
    audience: users
    steps:
      - {key: sum, tool: calculate, args: {operation: add, a: 40.50, b: "{input.data.price}"}}
      - {key: say, agent: writer, message: "The total is {sum.result}"}
"""


@pytest.mark.parametrize(
    ("steps", "problem"),
    [
        ([{"key": "a"}], "exactly one of the keys"),
        ([{"say": "Hi"}], "Give it a key"),
        ([SAY | {"key": "input"}], "Give it a key"),
        ([SAY | {"if": "x"}], "has no key “if”"),
        ([SAY | {"say": 5}], "“say” must be a text"),
        ([SAY | {"when": {"a": 1}}], "“when” must be a text, or a list"),
        ([SAY, SAY], "Step 2 (first): Another step has this key"),
        ([SAY | {"say": "{frist.answer}"}], "names no step"),
        ([SAY, add("b", "{frist.answer}", 1)], "Did you mean first?"),
        ([SAY | {"say": "{b.result}"}, add("b", 1, 1)], "has not ended by then"),
        ([add("a", 1, 1), add("b", "{a.result}", 1, beside=True)], "has not ended by then"),
        ([SAY, add("b", 1, 1, beside=True)], "only if that asks an agent or calls a tool"),
        ([SAY | {"say": "{input.price}"}], "There are: {input.message}, {input.data}"),
        ([SAY | {"say": "{{input.message}}"}], "one pair of braces"),
        ([SAY | {"say": "{item}"}], "only for a step that repeats"),
        ([add("a", 1, 1, for_each="{input.message}")], "one reference to a list"),
        ([ASK, add("b", "{first.data.rsk}", 1)], "has no “rsk”. It has: risk"),
        ([ASK | {"agent": "plain"}, add("b", "{first.data.risk}", 1)], "has no output schema"),
        ([ASK | {"agent": "sortr"}], "There is no agent sortr. Did you mean sorter?"),
        ([ASK | {"message": " "}], "Write the message"),
        ([ASK | {"agent": "flow"}], "back to the workflow itself"),
        ([{"key": "a", "tool": "calculator"}], "There is no tool calculator. Did you mean calculate?"),
        ([{"key": "a", "tool": "calculate", "args": {"a": 1, "b": 1}}], "needs a value for operation"),
        ([{"key": "a", "tool": "count", "args": {"m": 1}}], "has no parameter m"),
        ([{"key": "a", "tool": "count", "args": {"n": "five"}}], "n: must be of type integer"),
        ([{"key": "a", "tool": "count", "args": {"n": "{input.message}"}}], "n takes no text"),
        ([{"key": "a", "wait": "soon"}], "Give a length"),
        ([{"key": "a", "wait": "99999999 weeks"}], "up to a year"),
        ([{"key": "a", "approval": "Fine?", "permission": "shop.nothing"}], "written like shop.refund_order"),
        ([SAY | {"key": f"s{n}"} for n in range(51)], "can have 50 steps"),
        (["say"], "Give a list of steps"),
    ],
)
def test_mistakes_are_found_on_saving(steps, problem, add_tool):
    add_tool(effect="read", name="count")(counter)
    make_agent(name="plain")
    make_agent(name="sorter", output_schema={"type": "object", "properties": {"risk": {"type": "integer"}}})

    with pytest.raises(ValidationError) as refusal:
        make_workflow(*steps)

    assert problem in " ".join(refusal.value.message_dict["steps"])


def counter(n: int = 0):
    return n


def test_a_circle_through_another_workflow_and_settings_of_a_model_are_refused():
    first = make_workflow(SAY, name="one")
    make_workflow(ASK | {"agent": "one"}, name="two")

    with pytest.raises(ValidationError) as refusal:
        save_agent(Actor(SITE), {"steps": [ASK | {"agent": "two"}], "system_prompt": "Be kind."}, agent=first)

    assert "back to the workflow itself" in refusal.value.message_dict["steps"][0]
    assert "no model of its own" in refusal.value.message_dict["system_prompt"][0]


def test_editing_it_takes_the_rights_that_its_steps_take(staff, add_tool):
    add_tool(effect="read", permission="host.view_entry", name="secret")(lambda: "secret")
    make_agent("secret", name="insider")
    editor = grant(staff, "steward.add_agent", "steward.change_agent")
    stored = make_workflow({"key": "s", "tool": "secret"}, name="stored")

    for steps in (
        [{"key": "s", "tool": "secret"}],
        [ASK | {"agent": "insider"}],
        [ASK | {"agent": "stored"}],
    ):
        with pytest.raises(Forbidden, match="secret"):
            make_workflow(*steps, by=editor)
    with pytest.raises(Forbidden):
        save_agent(Actor(editor), {"steps": [SAY]}, agent=stored)

    assert make_workflow({"key": "s", "tool": "secret"}, by=grant(editor, "host.view_entry")).version == 1


def test_the_file_holds_workflows_in_any_order_and_they_survive_a_round_trip(owner):
    assert import_configuration(FILE) == [
        "Created agent writer",
        "Created workflow quote",
        "Created workflow outer",
    ]
    exported = export_configuration()
    assert ("a: 40.50" in exported, exported.count("- name: quote")) == (True, 1)
    assert import_configuration(exported.encode()) == []

    Agent.objects.all().delete()
    import_configuration(exported.encode())
    assert export_configuration() == exported
    with ScriptedModel("Fine.") as model:
        assert agents.run("quote", user=owner, data={"price": 1}).answer == "Fine."
    assert model.requests[0].messages[-1]["content"].startswith("The total is 41.5")


def test_the_file_says_where_a_mistake_is_and_pruning_keeps_what_a_step_needs():
    with pytest.raises(
        BadFile, match=r"(?s)ine 1\d.*Step 1 \(sum\): Put the reference under “args” in quotes"
    ):
        import_configuration(FILE.replace(b'"{input.data.price}"', b"{input.data.price}"))

    import_configuration(FILE)
    with pytest.raises(BadFile, match=r"writer cannot be removed\. It is used by the workflow quote"):
        import_configuration(
            FILE.replace(b"  - {name: writer, audience: users, delegates: [quote]}\n", b""), prune=True
        )
    assert import_configuration(
        FILE[: FILE.index(b"  - name: outer")] + FILE[FILE.index(b"  - name: quote") :], prune=True
    ) == ["Removed workflow outer"]


def test_a_renamed_tool_is_followed_in_the_steps_the_versions_and_a_waiting_run(owner):
    source = ModelSource.objects.create(
        name="topics", model="host.Topic", scope="public", operations=["search"], readable_fields=["name"]
    )
    look = {"tool": "search_topics"}
    flow = make_workflow(
        look | {"key": "a"}, {"key": "ok", "approval": "Go?", "approver": "user"}, look | {"key": "b"}
    )
    run = agents.run("flow", "Go", user=owner)

    source.name = "themes"
    source.save()

    flow.refresh_from_db()
    assert (
        flow.steps[0]["tool"]
        == Version.objects.get(subject="flow").values["steps"][2]["tool"]
        == "search_themes"
    )
    assert path(decide(run, owner)) == [("a", "succeeded"), ("ok", "succeeded"), ("b", "succeeded")]


def test_a_deleted_agent_is_reported_and_the_rest_can_still_be_edited(owner, sent):
    make_agent(name="sorter")
    flow = make_workflow(ASK)
    Agent.objects.filter(name="sorter").delete()

    assert any("flow" in each.text and "sorter" in each.text for each in doctor._agents())
    save_agent(Actor(SITE), {"steps": [ASK, note("n", "x")]}, agent=flow)
    assert agents.run("flow", "Go", user=owner).error_code == "agent_not_found"


def test_the_file_names_a_circle_of_new_workflows():
    lines = [
        f"  - {{name: {name}, steps: [{{key: ask, agent: {asked}, message: Go.}}]}}"
        for name, asked in (("one", "two"), ("two", "three"), ("three", "one"))
    ]
    with pytest.raises(BadFile, match=r"line 2: .* back to itself: one → two → three → one\."):
        import_configuration("\n".join(["workflows:", *lines]).encode())
