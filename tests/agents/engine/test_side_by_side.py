"""Children that run at once. Barriers and events prove it, so nothing is timed."""

import json
import threading

import pytest

import agents
from agents import Input, Output, RunFailed
from agents.engine.journal import lease
from agents.models import Approval, Budget, Run, Step
from agents.services.access import Actor
from agents.services.runs import control
from agents.services.runs.events import follow
from agents.testing import ScriptedModel, decide
from agents.testing import call as scripted_call
from tests.support.agent_kit import make_agent, notes, results, write_note
from tests.support.model_server import call, calls, hold, say

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres]


@pytest.fixture
def boss_of(add_agent, owner):
    """Runs a code agent that asks these children at once."""

    @add_agent()
    def fan_out(self, input, context):
        outputs = context.call_agents([(name, Input(name, data=1)) for name in input.data])
        return Output(" ".join(output.answer for output in outputs))

    return lambda *names: agents.run("fan_out", "Go", user=owner, data=names)


def by_prompt(**scripts):
    """Each agent's system prompt is its name. Its turns may be functions, which are called when due."""

    def respond(body):
        turns = scripts[body["messages"][0]["content"]]
        turn = turns[sum(message["role"] == "assistant" for message in body["messages"])]
        return turn() if callable(turn) else turn

    return respond


def agent(name, *tools, **fields):
    return make_agent(*tools, name=name, system_prompt=name, **fields)


def meeting(barrier, turn):
    def meet():
        barrier.wait(20)
        return turn

    return meet


def test_children_run_at_once_and_their_usage_adds_up(server, boss_of):
    together = threading.Barrier(3)
    server.respond = by_prompt(**{agent(name).name: [meeting(together, say(name))] for name in "abc"})

    run = boss_of("a", "b", "c")

    assert (run.answer, run.input_tokens, run.output_tokens) == ("a b c", 30, 15)
    assert [step.child.agent for step in run.steps.order_by("position")] == ["a", "b", "c"]
    assert {(child.parent, child.user, child.status) for child in run.descendants.all()} == {
        (run, run.user, "succeeded")
    }


def test_delegates_of_one_turn_run_at_once_and_answer_in_order(server, owner):
    together = threading.Barrier(2)
    agent("lead", delegates=["a", "b"])
    server.respond = by_prompt(
        lead=[calls(call("ask_a", message="A?"), call("ask_b", message="B?")), say("Both.")],
        **{agent(name).name: [meeting(together, say(name))] for name in "ab"},
    )

    run = agents.run("lead", "Go", user=owner)

    assert [each["result"] for each in results(server.requests[-1])] == ["a", "b"]
    events = [(each.type, each.data.get("tool")) for each in follow(Actor(owner), run) if each]
    assert events[:4] == [(kind, f"ask_{name}") for kind in ("tool_call", "tool_result") for name in "ab"]


def test_changes_come_in_the_order_of_asking_though_the_last_child_is_ready_first(server, boss_of, add_tool):
    done, second_is_ready = [], threading.Event()

    @add_tool(effect="write")
    def book(who: str):
        done.append(f"book {who}")

    @add_tool(effect="external", approval="none")
    def ship(who: str):
        done.append(f"ship {who}")

    def first():
        assert second_is_ready.wait(20)
        return calls(call("book", who="a"), call("ship", who="a"), delay=0.05)

    def second():
        second_is_ready.set()
        return call("ship", who="b") + call("book", who="b")

    agent("a", "book", "ship"), agent("b", "book", "ship")
    server.respond = by_prompt(a=[first, say("a")], b=[second, say("b")])

    assert boss_of("a", "b").answer == "a b"
    assert done == ["book a", "ship a", "ship b", "book b"]


def test_a_later_delegate_reads_what_an_earlier_one_wrote(server, owner, sent, add_tool):
    add_tool(effect="read", name="look")(lambda: notes())
    together = threading.Barrier(2)
    agent("lead", delegates=["a", "b"]), agent("a", "note"), agent("b", "look")
    server.respond = by_prompt(
        lead=[calls(call("ask_a", message="A"), call("ask_b", message="B")), say("Both.")],
        a=[meeting(together, calls(call("note", text="paid"), delay=0.1)), say("a")],
        b=[meeting(together, call("look")), say("b")],
    )

    agents.run("lead", "Go", user=owner)

    assert Step.objects.get(key="look").output["result"] == ["paid"]


def test_approvals_are_asked_one_by_one_and_no_reply_is_paid_twice(server, boss_of, sent, owner):
    together = threading.Barrier(3)
    scripts = {name: [meeting(together, call("mail", to=name)), say(name)] for name in "ab"}
    server.respond = by_prompt(**scripts, c=[meeting(together, say("c", delay=0.2))])
    for name in "abc":
        agent(name, "mail")

    run = boss_of("a", "b", "c")
    assert [(each.arguments, each.position) for each in run.approvals] == [({"to": "a"}, 0)]
    statuses = dict(run.children.values_list("agent", "status"))
    assert statuses == {"a": "waiting", "b": "waiting", "c": "succeeded"}

    run = decide(run, owner)
    assert ([(each.arguments, each.position) for each in run.approvals], sent) == ([({"to": "b"}, 1)], ["a"])

    run = decide(run, owner)
    assert (run.answer, sent, len(server.requests), run.input_tokens) == ("a b c", ["a", "b"], 5, 50)


def test_untrusted_text_of_one_child_guards_the_change_of_the_next(server, boss_of, sent):
    together = threading.Barrier(2)
    agent("a", "read_ticket"), agent("b", "note")
    server.respond = by_prompt(
        a=[meeting(together, calls(call("read_ticket"), delay=0.1)), say("a")],
        b=[meeting(together, call("note", text="x"))],
    )

    assert (boss_of("a", "b").status, notes(), Approval.objects.get().tool) == ("waiting", [], "note")


def test_a_cancel_closes_the_request_of_every_child(server, boss_of, owner):
    held = {agent(name).name: hold() for name in "ab"}
    server.respond = by_prompt(**{name: [each] for name, each in held.items()})

    def cancel():
        assert all(each.reached.wait(20) for each in held.values())
        control.cancel_run(Actor(owner), Run.objects.get(root=None))
        control.release_connections()

    threading.Thread(target=cancel).start()
    run = boss_of("a", "b")

    assert all(each.hung_up.wait(20) for each in held.values())
    assert {run.status, *run.children.values_list("status", flat=True)} == {"cancelled"}
    assert not Step.objects.filter(status="running").exists()


def test_the_first_failure_is_raised_once_all_have_ended(boss_of, add_agent):
    @add_agent()
    def bad(self, input, context):
        raise RunFailed("no_stock", "None left.")

    @add_agent()
    def good(self, input, context):
        context.step("note", lambda: write_note("good"), effect="write")
        return Output("good")

    run = boss_of("bad", "nobody", "good")

    assert (run.error_code, notes()) == ("no_stock", ["good"])
    assert [step.error_code for step in run.steps.order_by("position")] == ["no_stock", "agent_not_found", ""]


@pytest.mark.parametrize("threads", [0, 1, 8])
def test_a_wide_and_deep_tree_keeps_its_order_with_any_number_of_threads(
    owner, add_agent, monkeypatch, threads
):
    monkeypatch.setattr(lease, "CHILD_THREADS", threads)
    done = []

    @add_agent()
    def tree(self, input, context):
        path = input.message
        if len(path) < 3:
            context.call_agents([("tree", path + digit) for digit in "123"])
        context.step("note", lambda: done.append(path), effect="write")
        return Output(path)

    run = agents.run("tree", "0", user=owner)

    assert (run.status, len(done), done) == ("succeeded", 13, sorted(done, key=lambda path: f"{path}9"))


def test_children_side_by_side_stop_at_the_budget_of_their_run(server, boss_of):
    Budget.objects.create(scope="site", period="run", tokens=20)
    server.respond = by_prompt(**{agent(name).name: [say(name, delay=0.1)] for name in "abcde"})

    run = boss_of(*"abcde")

    assert (run.error_code, len(server.requests)) == ("budget_exceeded", 2)


def test_a_scripted_model_answers_one_child_after_another(boss_of, sent):
    agent("a", "note"), agent("b")

    with ScriptedModel(scripted_call("note", text="x"), "first", "second") as model:
        assert boss_of("a", "b").answer == "first second"

    assert json.loads(model.requests[1].messages[-1]["content"])["result"] == "noted"
