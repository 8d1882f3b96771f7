import pytest

import agents
from agents import Input, Output, RunFailed
from agents.models import Approval, Run
from agents.services.access import Actor
from agents.services.runs import control
from agents.testing import ScriptedModel, call, decide, fail
from tests.support.agent_kit import make_agent, notes, results

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


def test_a_delegate_runs_as_the_same_user_and_its_usage_counts(owner):
    make_agent(delegates=["expert"])
    make_agent(name="expert", description="Knows tax.", system_prompt="Tax.")
    with ScriptedModel(call("ask_expert", message="Rate?"), "19%.", "It is 19%.") as model:
        run = agents.run("helper", "Tax?", user=owner)
    child = run.children.get()
    assert "Knows tax." in model.requests[0].tools[0]["function"]["description"]
    assert [message["content"] for message in model.requests[1].messages] == ["Tax.", "Rate?"]
    assert results(model.requests[2]) == [{"status": "success", "result": "19%."}]
    assert (child.user, child.status, child.input_tokens, run.input_tokens) == (owner, "succeeded", 10, 30)


def test_an_agent_that_the_user_may_not_use_cannot_be_reached_through_another(owner, add_agent):
    make_agent(delegates=["expert"])
    make_agent(name="expert", audience="staff")

    @add_agent()
    def router(self, input, context):
        return context.call_agent("expert", input)

    with ScriptedModel(call("ask_expert", message="Hi"), "No.") as model:
        agents.run("helper", "Hi", user=owner)
        assert agents.run("router", "Hi", user=owner).error_code == "agent_not_found"
    assert (model.requests[0].tools, Run.objects.filter(agent="expert").count()) == ([], 0)


def test_delegation_stops_at_the_depth_limit(owner, add_agent):
    @add_agent()
    def diver(self, input, context):
        try:
            return context.call_agent("diver", Input("Deeper", data=input.data + 1))
        except RunFailed as error:
            return Output(error.code, input.data)

    run = agents.run("diver", "Dive", user=owner, data=0)
    assert (run.answer, run.data, run.descendants.count()) == ("depth_limit", 3, 3)


def test_a_failed_child_is_a_tool_error_for_the_model(owner):
    make_agent(delegates=["expert"])
    make_agent(name="expert")
    with ScriptedModel(call("ask_expert", message="Hi"), fail("refused"), "It declined.") as model:
        assert agents.run("helper", "Hi", user=owner).status == "succeeded"
    assert "declined" in results(model.requests[2])[0]["message"]


def test_an_approval_in_a_child_parks_the_tree_and_resumes_it(owner, sent):
    make_agent(delegates=["mailer"])
    make_agent("mail", name="mailer")
    with ScriptedModel(call("ask_mailer", message="Mail"), call("mail", to="a"), "Sent.", "All done."):
        run = agents.run("helper", "Go", user=owner)
        assert (run.status, run.children.get().status, run.approvals[0].position) == ("waiting", "waiting", 1)
        run = decide(run, owner)
    assert (run.answer, sent, run.children.get().status, run.input_tokens) == (
        "All done.",
        ["a"],
        "succeeded",
        40,
    )


def test_untrusted_text_reaches_down_to_an_unguarded_child_and_up_to_its_parent(owner, sent):
    make_agent("read_ticket", "note", delegates=["worker"])
    make_agent("read_ticket", "note", name="worker", guard_untrusted=False)
    down = [call("read_ticket"), call("ask_worker", message="Note"), call("note", text="down")]
    up = [call("ask_worker", message="Read"), call("read_ticket"), "Read.", call("note", text="up")]
    with ScriptedModel(*down, *up):
        statuses = [agents.run("helper", "Go", user=owner).status for _ in range(2)]
    assert (statuses, notes()) == (["waiting", "waiting"], [])


def test_cancelling_ends_children_and_their_approvals(owner, sent):
    make_agent(delegates=["mailer"])
    make_agent("mail", name="mailer")
    with ScriptedModel(call("ask_mailer", message="Mail"), call("mail", to="a"), "Still here.") as model:
        run = control.cancel_run(Actor(owner), agents.run("helper", "Go", user=owner))
        assert (run.status, run.children.get().status, Approval.objects.get().status) == ("cancelled",) * 3
        assert (
            agents.run("helper", "Hello?", user=owner, conversation=run.conversation).answer == "Still here."
        )
    assert "stopped" in results(model.requests[-1])[0]["message"]
    assert sent == []
