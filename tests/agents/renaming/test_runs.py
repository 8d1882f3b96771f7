"""Runs that wait while something is renamed."""

import pytest
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError

import agents
from agents import Output
from agents.errors import Forbidden
from agents.features.evals.progress import advance
from agents.features.evals.suites import Plan, start
from agents.models import EvalCase, PublishedTool, Run, Step, Tone
from agents.services.access import Actor
from agents.services.configuration.publishing import publications
from agents.services.runs import approvals
from agents.services.runs.starting import RunRequest, create_run
from agents.testing import ScriptedModel, call, decide, finish
from tests.agents.admin.pages import page_of
from tests.agents.renaming.kit import make_preset, rename
from tests.support.agent_kit import make_agent, results
from tools.models import ToolGroup, ToolPolicy

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


def paths(server):
    return [request.target for request in server.received]


@pytest.mark.parametrize(
    "given", [{"allowed_tools": ["pay"]}, {"tool_groups": ["money"]}, {"all_tools": True}]
)
def test_a_waiting_run_resumes_under_its_rule(http_tool, web_server, owner, manager, given):
    source = http_tool("pay")
    ToolPolicy.objects.create(tool="pay", approval="staff")
    ToolGroup.objects.create(name="money", tools=["pay"])
    make_agent(*given.get("allowed_tools", ()), **{k: v for k, v in given.items() if k != "allowed_tools"})
    with ScriptedModel([call("pay", pin=pin) for pin in "123"], "Done.") as model:
        run = decide(agents.run("helper", "Pay", user=owner), manager)
        rename(source, "send")
        for _ in range(2):
            assert [(each.tool, each.approver) for each in run.approvals] == [("send", "staff")]
            with pytest.raises(Forbidden):
                decide(run, owner)
            run = decide(run, manager)
    assert (run.answer, [each.json()["pin"] for each in web_server.received]) == ("Done.", list("123"))
    assert [result["status"] for result in results(model.requests[1])] == ["success"] * 3
    assert list(run.steps.filter(kind="tool").order_by("position").values_list("key", flat=True)) == [
        "pay",
        "send",
        "send",
    ]


def test_after_a_swap_a_child_calls_the_tool_that_was_approved(http_tool, web_server, owner):
    pay, wipe = http_tool("pay"), http_tool("wipe")
    make_agent("pay", "wipe")
    make_agent(name="boss", delegates=["helper"])
    with ScriptedModel(call("ask_helper", message="Pay"), call("pay"), "Paid.", "Done."):
        run = agents.run("boss", "Pay", user=owner)
        for row, name in [(pay, "spare"), (wipe, "pay"), (pay, "wipe")]:
            rename(row, name)
        assert (decide(run, owner).answer, paths(web_server)) == ("Done.", ["/pay"])


def test_a_call_that_waits_its_turn_stays_masked(http_tool, owner, boss):
    http_tool("first")
    source = http_tool("pay")
    make_agent("first", "pay")
    with ScriptedModel([call("first"), call("pay", pin="hush-hush")]):
        run = agents.run("helper", "Pay", user=owner)
    rename(source, "send")
    steps = list(run.steps.select_related("prompt").order_by("position"))
    reply = steps[0].behaviour.details(steps[0], steps, request=False)["reply"]
    assert reply["tool_calls"][1]["name"] == "send"
    assert "hush-hush" not in str(reply) + boss.get(page_of(run)).text


def test_a_direct_call_resumes_and_its_unknown_outcome_follows(http_tool, web_server, owner):
    source = http_tool("pay")
    PublishedTool.objects.create(tool="pay", audience="users")
    [published] = publications(Actor(owner))
    run = finish(create_run(Actor(owner), RunRequest(agent=published.spec, data={}, stateless=True)))
    rename(source, "send")
    web_server.behave = lambda handler: None  # hangs up
    assert (decide(run, owner).finished, paths(web_server)) == (True, ["/pay"])
    rename(source, "transfer")
    assert Step.objects.get(status="unknown").key == "transfer"


def test_a_waiting_run_outlasts_new_names_of_its_settings(http_tool, owner):
    http_tool("pay")
    rows = [make_preset("fast"), Tone.objects.create(key="curt"), owner.groups.create(name="clients")]
    rows.append(ToolGroup.objects.create(name="money", tools=["pay"]))
    agent = make_agent(preset=rows[0], tone=rows[1], audience="groups", tool_groups=["money"])
    agent.groups.set(Group.objects.all())
    with ScriptedModel(call("pay"), "Done."):
        run = agents.run("helper", "Pay", user=owner)
        for row in rows:
            rename(row, "other")
        assert decide(run, owner).answer == "Done."
    with pytest.raises(ValidationError, match="has been used"):
        rename(agent, "aide")


def test_a_tool_that_code_waits_for_keeps_its_name(http_tool, add_agent, owner):
    source = http_tool("pay")
    add_agent(name="coded")(lambda self, input, context: Output(context.call_tool("pay", {})["status"]))
    run = agents.run("coded", "Pay", user=owner)
    with pytest.raises(ValidationError, match="A run of coded calls pay from code"):
        rename(source, "send")
    assert decide(run, owner).answer == "success"


def test_a_tool_keeps_its_name_while_a_worker_has_it_in_memory(http_tool, owner):
    source = http_tool("pay")
    make_agent("pay")

    def meanwhile(request):
        with pytest.raises(ValidationError, match="helper is answering with pay right now"):
            rename(source, "send")
        return "Done."

    with ScriptedModel(meanwhile):
        assert agents.run("helper", "Pay", user=owner).answer == "Done."


def test_a_deleted_tools_waiting_call_is_not_given_to_another(http_tool, owner):
    source, agent = http_tool("pay"), make_agent("pay")
    with ScriptedModel(call("pay")):
        agents.run("helper", "Pay", user=owner)
    source.delete()
    agent.delete()
    with pytest.raises(ValidationError, match="a run of helper"):
        rename(http_tool("wipe"), "pay")


def test_a_test_run_under_way_follows(http_tool, superuser):
    source, preset = http_tool("pay"), make_preset("fast")
    make_agent("pay", preset=preset)
    for name in "ab":
        EvalCase.objects.create(agent="helper", name=name, message="Pay", calls=[{"tool": "pay"}])
    [suite] = start(Actor(superuser), Plan(agent="helper", parallel=1))
    rename(source, "send")
    rename(preset, "quick")
    with ScriptedModel(*[call("send"), "Done."] * 2):
        for _ in range(2):
            advance(suite.pk)
            finish(Run.objects.get(status="queued"))
        advance(suite.pk)
    assert [result.status for result in suite.results.all()] == ["passed", "passed"]


@pytest.mark.parametrize("clicked", [False, True])
def test_an_edit_of_the_request_outdates_its_approval(clicked, http_tool, web_server, owner):
    source = http_tool("pay")
    make_agent("pay")
    with ScriptedModel(call("pay"), "Done."):
        run = agents.run("helper", "Pay", user=owner)
        if clicked:
            approvals.decide(Actor(owner), run.approvals[0], approve=True)
        source.url += "?eur=500"
        source.save()
        finish(run) if clicked else approvals.fresh_approvals(Actor(owner))
        run.refresh_from_db()
        assert (paths(web_server), "has been edited" in run.approvals[0].why) == ([], True)
        source.description = "Only the words change."
        source.save()
        assert (decide(run, owner).answer, paths(web_server)) == ("Done.", ["/pay?eur=500"])
