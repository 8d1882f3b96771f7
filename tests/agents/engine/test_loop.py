from decimal import Decimal

import pytest

import agents
from agents.engine.prompting.prompt import logged_request
from agents.models import MasterPrompt, Preset, Snapshot, Tone
from agents.services.runs.describing import steps_of
from agents.testing import ScriptedModel, call, finish
from tests.support import model_server as wire
from tests.support.agent_kit import grant, log, make_agent, results
from tools import ToolError
from tools.models import ToolGroup, ToolPolicy

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


def add(a, b):
    return call("calculate", operation="add", a=a, b=b)


def offered(request):
    return [tool["function"]["name"] for tool in request.tools]


def test_two_tool_turns_reach_the_answer_and_the_log_rebuilds_each_request(server, owner):
    make_agent("calculate", system_prompt="Be exact.")
    server.script(
        wire.call("calculate", operation="multiply", a=2450000, b=0.15),
        wire.call("calculate", operation="add", a=367500, b=350000),
        "It is 717500.",
        "You are welcome.",
    )
    run = agents.run("helper", "What is 15% of 2,450,000, plus 350,000?", user=owner)
    again = agents.run("helper", "Thanks", user=owner, conversation=run.conversation)

    assert (run.status, run.answer, run.error) == ("succeeded", "It is 717500.", None)
    assert [result["result"] for result in results(server.requests[2])] == [367500, 717500]
    assert [kind for kind, _ in log(run)] == ["llm", "tool", "llm", "tool", "llm"]
    assert (run.input_tokens, run.output_tokens, run.cost) == (30, 15, None)
    assert len(server.requests[3]["messages"]) == 8
    rebuilt = [logged_request(step, steps_of(r)) for r in (run, again) for step in steps_of(r)]
    assert [body for body in rebuilt if body] == server.requests
    first = run.steps.get(position=0)
    assert (first.agent, first.module, first.action, first.model) == (
        "helper",
        "agent",
        "agent_call",
        "test-model",
    )
    assert Snapshot.objects.count() == 2  # one configuration and one prompt, for all four calls


def test_the_system_message_is_prompt_then_tone_then_master_prompt(owner):
    MasterPrompt.objects.create(text="Master.")
    tone = Tone.objects.create(key="brief", label="Brief", prompt="Tone.")
    make_agent(system_prompt="Own.", tone=tone)
    make_agent(name="plain", system_prompt="Own.", use_master_prompt=False)
    with ScriptedModel("a", "b") as model:
        agents.run("helper", "Hi", user=owner)
        agents.run("plain", "Hi", user=owner)
    assert [request.messages[0]["content"] for request in model.requests] == [
        "Own.\n\nTone.\n\nMaster.",
        "Own.",
    ]
    assert offered(model.requests[0]) == []


def test_a_run_keeps_the_configuration_that_it_started_with(server, owner):
    agent = make_agent(system_prompt="Before.")
    run = agents.start("helper", "Hi", user=owner)
    agent.system_prompt = "After."
    agent.save()
    Preset.objects.update(model="another-model")
    server.script("Hello.")
    assert finish(run).status == "succeeded"
    assert (server.requests[0]["model"], server.requests[0]["messages"][0]["content"]) == (
        "test-model",
        "Before.",
    )


def test_at_the_turn_limit_the_model_gets_one_last_turn(owner):
    make_agent("calculate", max_turns=2)
    with ScriptedModel(add(1, 1), add(2, 2), "So far, 4.") as model:
        run = agents.run("helper", "Count", user=owner)
    assert run.answer == "So far, 4."
    assert [request.must_answer for request in model.requests] == [False, False, True]


def test_a_call_in_the_last_turn_is_not_run_and_the_conversation_goes_on(server, owner):
    make_agent("calculate", max_turns=1)
    server.script(*(wire.call("calculate", operation="add", a=n, b=n) for n in (1, 2)), "Fine.")
    run = agents.run("helper", "Count", user=owner)
    assert run.error["code"] == "max_turns"
    assert run.steps.filter(kind="tool").count() == 1
    assert agents.run("helper", "And?", user=owner, conversation=run.conversation).answer == "Fine."


def test_calls_beyond_the_limit_of_a_turn_are_refused(owner):
    make_agent("calculate")
    with ScriptedModel([add(n, 1) for n in range(40)], "Done.") as model:
        run = agents.run("helper", "Many", user=owner)
    answers = results(model.requests[1])
    assert [answer["result"] for answer in answers[:32]] == list(range(1, 33))
    assert [answer["status"] for answer in answers[32:]] == ["error"] * 8
    assert run.steps.filter(kind="tool").count() == 32


def test_a_call_that_goes_in_circles_is_refused_and_the_model_must_answer(owner):
    make_agent("calculate")
    with ScriptedModel(*[add(1, 1) for _ in range(4)], "2.") as model:
        run = agents.run("helper", "Loop", user=owner)
    assert "repeated" in results(model.requests[-1])[-1]["message"]
    assert model.requests[-1].must_answer
    assert run.steps.filter(kind="tool", status="succeeded").count() == 3


def test_polling_with_changing_results_is_not_going_in_circles(owner, add_tool):
    progress = iter(range(5))

    @add_tool(effect="read")
    def poll():
        return next(progress)

    make_agent("poll")
    with ScriptedModel(*[call("poll") for _ in range(5)], "Done.") as model:
        agents.run("helper", "Wait", user=owner)
    assert [answer["result"] for answer in results(model.requests[-1])] == [0, 1, 2, 3, 4]


def test_whatever_goes_wrong_with_a_call_goes_back_to_the_model(owner, add_tool):
    @add_tool(effect="read")
    def refuse():
        raise ToolError("No such order.")

    @add_tool(effect="read")
    def explode():
        raise KeyError("password=hunter2")

    make_agent("calculate", "refuse", "explode")
    turn = [call("calculate", operation="add", a=1), call("calculate", '{"a": '), call("current_time")]
    with ScriptedModel([*turn, call("refuse"), call("explode")], "Sorry.") as model:
        run = agents.run("helper", "Try", user=owner)
    missing, cut, not_allowed, refused, exploded = (a["message"] for a in results(model.requests[1]))
    assert "b" in missing.replace("'", " ").replace(":", " ").split()
    assert "JSON" in cut
    assert "calculate, refuse, explode" in not_allowed
    assert refused == "No such order."
    assert "hunter2" not in exploded
    assert "hunter2" in run.steps.get(key="explode").error_detail
    assert run.status == "succeeded"


def test_permission_and_the_switch_are_checked_at_each_call(owner, add_tool):
    @add_tool(effect="read", permission="auth.view_group")
    def secret():
        return 42

    def revoke_then_call(request):
        owner.user_permissions.clear()
        ToolPolicy.objects.create(tool="calculate", enabled=False)
        return [call("secret"), add(1, 1)]

    make_agent("secret", "calculate")
    with ScriptedModel(call("secret"), revoke_then_call, "No.") as model:
        agents.run("helper", "Tell", user=grant(owner, "auth.view_group"))
    assert [answer["status"] for answer in results(model.requests[2])] == ["success", "error", "error"]
    assert (offered(model.requests[0]), offered(model.requests[2])) == (["secret", "calculate"], [])


def test_a_long_result_is_cut_and_a_decimal_stays_exact(owner, add_tool):
    @add_tool(effect="read")
    def huge():
        return "x" * 80_000

    @add_tool(effect="read")
    def price():
        return Decimal("12345678901234567890.12")

    make_agent("huge", "price")
    with ScriptedModel([call("huge"), call("price")], "Ok.") as model:
        agents.run("helper", "Go", user=owner)
    cut, exact = (message["content"] for message in model.requests[1].messages[-2:])
    assert len(cut) <= 50_000
    assert "was cut" in cut
    assert exact == '{"status": "success", "result": 12345678901234567890.12}'


def test_a_group_on_demand_is_loaded_when_asked_for_and_stays_loaded(owner):
    ToolGroup.objects.create(name="maths", description="Sums.", tools=["calculate"], on_demand=True)
    ToolGroup.objects.create(name="clock", description="Time.", tools=["current_time"])
    make_agent(tool_groups=["maths", "clock"])
    with ScriptedModel(call("load_tools", group="maths"), add(1, 2), "3.", "Yes.") as model:
        run = agents.run("helper", "1 + 2?", user=owner)
        agents.run("helper", "Sure?", user=owner, conversation=run.conversation)
    assert offered(model.requests[0]) == ["current_time", "load_tools"]
    assert "maths: Sums." in model.requests[0].tools[1]["function"]["description"]
    assert "calculate" in offered(model.requests[1])
    assert "calculate" in offered(model.requests[3])


def test_text_that_no_database_accepts_is_cleaned(server, owner):
    make_agent("calculate")
    server.script(wire.call("nul\x00\ud800", '{"a": "\\u0000\\ud800", "b": NaN}'), "a\x00b\ud83d")
    run = agents.run("helper", "x\x00y\udc00", user=owner)
    assert (run.message, run.answer) == ("xy\ufffd", "ab\ufffd")
