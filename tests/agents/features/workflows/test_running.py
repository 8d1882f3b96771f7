import json
import threading
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

import agents
from agents import Output
from agents.features.workflows import timers
from agents.models import Agent, Budget, Run, Step
from agents.services.access import Actor
from agents.services.runs import control
from agents.services.runs.starting import RunRequest, create_run
from agents.testing import ScriptedModel, call, decide, finish
from tests.agents.features.workflows.kit import add, make_workflow, note, path
from tests.support.agent_kit import grant, make_agent, notes, write_note
from tools import OutcomeUnknown, ToolError

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]

SORTED = {"type": "object", "properties": {"team": {"type": "string"}, "risk": {"type": "integer"}}}


def test_steps_use_the_input_and_earlier_results_and_the_last_one_answers(owner):
    make_agent(name="writer")
    make_workflow(
        add("sum", 40, "{input.data.price}"),
        {"key": "say", "agent": "writer", "message": "It is {sum.result}"},
    )

    with ScriptedModel("Forty-two.") as model:
        run = agents.run("flow", "Quote", user=owner, data={"price": 2})

    assert model.requests[0].messages[-1]["content"] == "It is 42"
    assert run.steps.get(kind="tool").input["arguments"]["b"] == 2
    assert (run.answer, run.input_tokens, run.children.get().user) == ("Forty-two.", 10, owner)
    assert [row.content for row in run.conversation.messages.order_by("position")] == ["Quote", "Forty-two."]


def test_a_condition_chooses_the_path_and_a_skipped_step_gives_nothing(owner, sent):
    make_agent(name="sorter", output_schema=SORTED)
    make_workflow(
        {"key": "sort", "agent": "sorter", "message": "{input.message}"},
        note("high", "urgent", when=["{sort.data.risk} >= 5", "{sort.data.team} = billing"]),
        note("low", "calm{high.result}", when="{sort.data.risk} < 5"),
        {"key": "never", "say": "No", "when": "{high.succeeded} = true"},
    )

    with ScriptedModel('{"team": "billing", "risk": 2}'):
        run = agents.run("flow", "Hi", user=owner)

    assert path(run) == [
        ("sort", "succeeded"),
        ("high", "skipped"),
        ("low", "succeeded"),
        ("never", "skipped"),
    ]
    assert (notes(), run.answer, run.data) == (["calm"], "noted", "noted")


def test_a_step_repeats_for_the_items_that_its_condition_admits(owner):
    make_workflow(
        add("fees", "{item.price}", 1, for_each="{input.data.lines}", when="{item.price} > 0"),
        {"key": "reply", "say": "{fees.result} from {input.data.lines.price}"},
    )

    def answer(*prices):
        return agents.run("flow", "Go", user=owner, data={"lines": [{"price": each} for each in prices]})

    assert answer(1, 0, 2.5).answer == "[2, 3.5] from [1, 0, 2.5]"
    assert answer().answer == "[] from []"
    assert "201 items, and a step can take 200" in answer(*[1] * 201).error_message


def test_a_repeat_stops_at_its_first_failure_and_hides_the_tools_error(owner, add_tool):
    @add_tool(effect="write")
    def book(seat: int):
        if seat == 2:
            raise ToolError("Taken by Ana.")
        write_note(str(seat))

    make_workflow({"key": "book_seats", "tool": "book", "args": {"seat": "{item}"}, "for_each": [1, 2, 3]})

    run = agents.run("flow", "Go", user=owner)

    assert (run.error_code, run.error_message) == ("step_failed", "The step “Book seats” failed.")
    assert (notes(), run.error_detail) == (["1"], "Taken by Ana.")


def test_a_repeated_approval_leaves_the_answer_as_it_was(owner, sent):
    make_workflow(
        {"key": "hi", "say": "Hello"},
        {"key": "ok", "approval": "Sure?", "approver": "user", "for_each": ["a"]},
    )
    run = decide(agents.run("flow", "Go", user=owner), owner)
    assert (run.status, run.answer, run.data) == ("succeeded", "Hello", None)


def test_a_missing_value_stops_the_run_before_the_step_that_needs_it(owner, sent):
    make_workflow(
        {"key": "check", "approval": "Fine?", "when": "{input.data.price} > 100"}, note("pay", "paid")
    )

    run = agents.run("flow", "Go", user=owner, data={"prize": 500})

    assert run.error_message == "The step “Check” failed. {input.data.price} has no value."
    assert (path(run), notes()) == ([("check", "invalid_reference")], [])


@pytest.mark.parametrize(
    ("approve", "answer", "written"), [(True, "noted", ["after", "before"]), (False, "No: Worn.", ["before"])]
)
def test_it_waits_for_a_yes_and_does_nothing_twice(owner, staff, sent, approve, answer, written):
    make_workflow(
        note("before", "before"),
        {
            "key": "manager",
            "approval": "Refund {input.message}?",
            "permission": "host.change_entry",
            "may_fail": True,
        },
        note("after", "after", when="{manager.succeeded} = true"),
        {"key": "sorry", "say": "No: {manager.reason}", "when": "{manager.succeeded} = false"},
    )
    run = agents.run("flow", "A-1", user=owner)
    [card] = run.approvals
    assert (card.label, card.arguments, card.approver) == ("Manager", {"question": "Refund A-1?"}, "staff")
    with pytest.raises(agents.StewardError):
        decide(run, grant(staff, "steward.decide_approval"))

    run = decide(run, grant(staff, "host.change_entry"), approve=approve, reason="Worn.")

    assert (run.answer, notes()) == (answer, written)


def test_a_no_ends_the_run_and_an_edit_during_the_wait_does_not_reach_it(owner, sent):
    make_workflow({"key": "sure", "approval": "Sure?", "approver": "user"}, note("pay", "old"))
    first, second = (agents.run("flow", "Go", user=owner) for _ in range(2))
    Agent.objects.update(steps=[note("pay", "new")])

    assert decide(first, owner, approve=False).error == {
        "code": "rejected",
        "message": "“Sure” was not approved.",
    }
    assert (decide(second, owner).status, notes()) == ("succeeded", ["old"])


def test_tool_steps_meet_the_gate_the_guard_and_the_askers_rights(owner, sent, add_tool):
    add_tool(effect="read", permission="host.view_entry", name="secret")(lambda: "secret")
    make_workflow({"key": "m", "tool": "mail", "args": {"to": "a"}}, name="mails")
    make_workflow({"key": "r", "tool": "read_ticket"}, note("n", "{r.result}"), name="reads")
    make_workflow(note("n", "{input.message}"), name="writes")
    make_workflow({"key": "s", "tool": "secret"}, name="peeks")

    runs = [
        agents.run(name, "Go", user=owner, untrusted=name == "writes")
        for name in ("mails", "reads", "writes")
    ]

    assert ([run.status for run in runs], sent, notes()) == (["waiting"] * 3, [], [])
    assert path(agents.run("peeks", "Go", user=owner)) == [("s", "forbidden")]


def test_an_unknown_outcome_stops_even_a_step_that_may_fail(owner, sent, add_tool):
    @add_tool(effect="external", approval="none")
    def pay():
        raise OutcomeUnknown("No reply.")

    make_workflow({"key": "pay", "tool": "pay", "may_fail": True}, note("again", "x"))

    assert (agents.run("flow", "Go", user=owner).error_code, notes()) == ("outcome_unknown", [])


def test_it_waits_for_a_time_while_its_conversation_goes_on(owner, sent, monkeypatch):
    monkeypatch.setattr("agents.engine.dispatch", lambda run_id: None)
    make_workflow(
        {"key": "pause", "wait": "{input.data.days} days", "when": "{input.data} is not empty"},
        note("remind", "{input.message}"),
    )
    run = agents.run("flow", "later", user=owner, data={"days": 2})
    assert timedelta(hours=47) < run.run_after - timezone.now() <= timedelta(days=2)
    assert run.delayed_by["message"] == f"Waiting until {run.run_after:%Y-%m-%d %H:%M} (UTC)."

    request = RunRequest(agent="flow", message="now", conversation=run.conversation, may_queue=True)
    assert finish(create_run(Actor(owner), request)).status == "succeeded"
    timers.wake_due()
    assert (finish(run).get_status_display(), notes()) == ("Waiting for a time", ["now"])

    past = timezone.now() - timedelta(seconds=1)
    Run.objects.filter(pk=run.pk).update(run_after=past)
    Step.objects.filter(kind="timer").update(input={"until": past.isoformat()})
    timers.wake_due()
    assert (finish(run).status, run.delayed_by, notes()) == ("succeeded", None, ["later", "now"])


def test_a_cancel_ends_a_wait_for_good(owner, sent):
    make_workflow({"key": "pause", "wait": 3600}, note("remind", "x"))

    run = control.cancel_run(Actor(owner), agents.run("flow", "Go", user=owner))
    Run.objects.update(run_after=timezone.now())
    timers.wake_due()

    assert (finish(run).status, run.delayed_by, path(run)) == ("cancelled", None, [("pause", "cancelled")])


def test_a_dry_run_waits_for_nobody_and_changes_nothing(owner, sent):
    make_workflow(
        {"key": "ok", "approval": "Fine?"},
        {"key": "pause", "wait": "1 day"},
        note("pay", "x"),
        {"key": "reply", "say": "Done{pay.result.id}."},
    )

    run = finish(create_run(Actor(owner), RunRequest(agent="flow", message="Go", dry_run=True)))

    assert (run.answer, notes()) == ("Done.", [])


def test_its_budget_holds_the_agents_that_it_asks(owner):
    make_agent(name="writer")
    make_workflow({"key": "say", "agent": "writer", "message": "{item}", "for_each": ["a", "b"]})
    Budget.objects.create(scope="agent", agent="flow", period="day", tokens=15)

    with ScriptedModel("One."):
        assert agents.run("flow", "Go", user=owner).error_code == "budget_exceeded"


def test_a_model_can_delegate_to_it_and_it_passes_files_and_data_on(owner, add_agent):
    @add_agent()
    def reader(self, input, context):
        return Output(f"{[file.name for file in input.attachments]} {input.data}")

    make_workflow({"key": "read", "agent": "reader", "attachments": True, "data": {"n": "{input.message}"}})
    make_agent(delegates=["flow"])

    run = agents.run("flow", "Hi", user=owner, attachments=[SimpleUploadedFile("a.txt", b"Text")])
    with ScriptedModel(call("ask_flow", message="Ho"), "Done.") as model:
        agents.run("helper", "Go", user=owner)

    assert run.answer == "['a.txt'] {'n': 'Hi'}"
    assert json.loads(model.requests[1].messages[-1]["content"])["result"] == "[] {'n': 'Ho'}"


def test_steps_that_were_stored_unchecked_fail_with_the_reason(owner):
    make_agent(name="flow", steps=[{"key": "a", "tools": "calculate"}])

    run = agents.run("flow", "Go", user=owner)

    assert (run.error_code, "exactly one of the keys" in run.error_detail) == ("invalid_workflow", True)


@pytest.mark.django_db(transaction=True)
def test_tools_agents_and_items_run_beside_each_other(owner, add_tool, add_agent):
    together = threading.Barrier(4)

    @add_tool(effect="read")
    def meet(name: str):
        together.wait(20)
        return name

    @add_agent()
    def guest(self, input, context):
        together.wait(20)
        return Output(input.message)

    make_workflow(
        {"key": "a", "tool": "meet", "args": {"name": "a"}},
        {
            "key": "b",
            "agent": "guest",
            "message": "{item}",
            "for_each": ["b", "c"],
            "at_once": True,
            "beside": True,
        },
        {"key": "d", "tool": "meet", "args": {"name": "d"}, "beside": True},
        {"key": "reply", "say": "{a.result} {b.answer} {d.result}"},
    )

    assert agents.run("flow", "Go", user=owner).answer == "a b\n\nc d"
