"""Code agents: their options, and resuming by replay."""

import contextlib
import itertools

import pytest
from django.db import transaction

import agents
from agents import Output, RunFailed
from agents.models import MasterPrompt
from agents.testing import ScriptedModel, call, decide, fail
from tests.support.agent_kit import log, notes, write_note

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


def texts(request):
    return [message["content"] for message in request.messages]


def test_an_orchestrator_injects_nothing_and_labels_its_calls(owner, add_agent):
    MasterPrompt.objects.create(text="Master.")

    @add_agent(use_tools=False, preset="premium")
    def router(self, input, context):
        result = self.ask(f"{input.message} {input.data['n']}", module="crm", action="triage")
        return Output(
            result.answer.upper(), {"user": context.user.username, "usage": result.usage["input_tokens"]}
        )

    with ScriptedModel("quiet") as model:
        run = agents.run("router", "Sort", user=owner, data={"n": 7})
    assert (texts(model.requests[0]), model.requests[0].tools) == (["Sort 7"], [])
    assert (run.answer, run.data) == ("QUIET", {"user": "owner", "usage": 10})
    assert run.steps.values_list("agent", "module", "action", "preset").get() == (
        "router",
        "crm",
        "triage",
        "premium",
    )
    shown = run.conversation.messages.filter(internal=False).order_by("offset")
    assert [message.content for message in shown] == ["Sort", "QUIET"]


def test_stateless_neither_reads_nor_adds_to_the_conversation(owner, add_agent):
    @add_agent(use_tools=False, system_prompt="Own.")
    def drafter(self, input, context):
        self.ask("Aside", stateless=True, system_prompt="Other.")
        return Output.from_result(self.ask(input.message))

    with ScriptedModel("x", "First.", "y", "Second.") as model:
        first = agents.run("drafter", "One", user=owner)
        agents.run("drafter", "Two", user=owner, conversation=first.conversation)
    assert texts(model.requests[2]) == ["Other.", "Aside"]
    assert texts(model.requests[3]) == ["Own.", "One", "First.", "Two"]


def test_by_default_a_code_agent_has_every_tool_that_the_user_may_use(owner, add_agent, add_tool):
    @add_tool(effect="read", permission="auth.view_group")
    def secret():
        return 1

    @add_agent()
    def general(self, input, context):
        self.ask("All")
        return self.ask("One", tools=["calculate"])

    with ScriptedModel("a", "b") as model:
        agents.run("general", "Go", user=owner)
    everything, chosen = ([tool["function"]["name"] for tool in request.tools] for request in model.requests)
    assert ({"calculate", "current_time"} <= set(everything), "secret" in everything) == (True, False)
    assert chosen == ["calculate"]


def test_a_resumed_agent_replays_what_it_did_although_its_prompts_differ(owner, add_agent, sent):
    clock, seen = itertools.count(), []

    @add_agent(allowed_tools=["mail"])
    def careful(self, input, context):
        plan = self.ask(f"Plan at {next(clock)}", stateless=True).answer
        number = context.step("save", lambda: write_note(plan) or {"status": "error", "n": 1}, effect="write")
        seen.append((plan, number))
        with contextlib.suppress(Exception):  # parking must pass through this
            return self.ask("Mail it")
        return Output("Swallowed.")

    with ScriptedModel("The plan.", call("mail", to="a"), "Mailed."):
        run = decide(agents.run("careful", "Go", user=owner), owner)
    assert (run.answer, notes(), sent) == ("Mailed.", ["The plan."], ["a"])
    assert seen == [("The plan.", {"status": "error", "n": 1})] * 2
    assert [kind for kind, _ in log(run)] == ["llm", "checkpoint", "llm", "tool", "llm"]


def test_code_that_calls_a_tool_meets_the_gate_and_the_approved_arguments_run(owner, add_agent, sent):
    addresses = iter(["approved@example.com", "changed@example.com"])

    @add_agent()
    def mailer(self, input, context):
        with contextlib.suppress(BaseException):
            return Output(context.call_tool("mail", {"to": next(addresses)})["result"])
        return Output("Swallowed.")

    run = agents.run("mailer", "Go", user=owner)
    assert (run.status, sent) == ("waiting", [])
    assert (decide(run, owner).answer, sent) == ("sent", ["approved@example.com"])


@pytest.mark.parametrize("second_time", ["other", None])
def test_a_replay_that_diverges_fails_clearly(owner, add_agent, sent, second_time):
    keys = iter(["first", second_time])

    @add_agent()
    def fickle(self, input, context):
        if key := next(keys):
            with contextlib.suppress(Exception):
                context.step(key, dict, effect="read")
            context.call_tool("mail", {"to": "a"})
        return Output("Done.")

    run = decide(agents.run("fickle", "Go", user=owner), owner)
    assert (run.error_code, sent) == ("replay_diverged", [])
    assert "'first'" in run.error_message


def test_a_failure_that_the_agent_caught_is_the_same_on_replay(owner, add_agent, sent):
    caught = []

    @add_agent(use_tools=False)
    def tolerant(self, input, context):
        for attempt in (
            lambda: self.ask("Try"),
            lambda: context.step("divide", lambda: 1 / 0, effect="read"),
        ):
            try:
                attempt()
            except RunFailed as error:
                caught.append(error.code)
        return Output(context.call_tool("mail", {"to": "a"})["status"])

    with ScriptedModel(fail("provider_auth")):
        assert decide(agents.run("tolerant", "Go", user=owner), owner).answer == "success"
    assert caught == ["provider_auth", "step_failed"] * 2


def in_a_transaction(self, input, context):
    with transaction.atomic():
        return self.ask("Hi")


@pytest.mark.parametrize(
    ("execute", "hint"),
    [
        (lambda self, input, context: {}["secret"], "KeyError"),
        (lambda self, input, context: "text", "must return an Output"),
        (lambda self, input, context: Output(data=object()), "cannot be written as JSON"),
        (lambda self, input, context: self.ask("Hi", statless=True), "statless"),
        (lambda self, input, context: context.step("a", dict, effect="maybe"), "must be one of"),
        (in_a_transaction, "inside a transaction"),
    ],
)
def test_a_fault_in_an_agent_fails_the_run_and_only_staff_learn_more(owner, add_agent, execute, hint):
    add_agent(name="faulty")(execute)
    run = agents.run("faulty", "Go", user=owner)
    assert run.error_code == "agent_error"
    assert hint in run.error_detail
    assert hint not in run.error_message
