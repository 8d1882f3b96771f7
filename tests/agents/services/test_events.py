import threading

import pytest

import agents
from agents import Output
from agents.models import Agent
from agents.services.access import Actor
from agents.services.runs import control, outcomes
from agents.services.runs.events import follow
from agents.testing import decide
from tests.support.agent_kit import make_agent
from tests.support.model_server import call, calls, hold, say

pytestmark = [pytest.mark.django_db, pytest.mark.postgres]


def events(user, run, last_id=""):
    return list(filter(None, follow(Actor(user), run, last_id)))


def until(stream, kind):
    seen = []
    for event in filter(None, stream):
        seen.append(event)
        if event.type == kind:
            break
    return seen


def text_of(seen):
    text = ""
    for event in seen:
        text = "" if event.type == "reset" else text + (event.data["text"] if event.type == "text" else "")
    return text


def test_events_resume_from_any_id_with_nothing_lost_or_doubled(server, owner, sent):
    make_agent("calculate", "mail")
    sums = [call("calculate", operation="add", a=n, b=1) for n in (1, 2)]
    server.script(
        calls(say("Looking."), *sums, call("mail", to="a"), reasoning="Think."),
        say("Cut short here", cut_after=2),
        "All done.",
    )
    run = decide(agents.run("helper", "Go", user=owner), owner)
    whole = events(owner, run)
    assert " ".join(event.type for event in whole) == (
        "reasoning text tool_call tool_call tool_result tool_result tool_call approval tool_result "
        "text reset text status done"
    )
    assert text_of(whole) == "All done."
    for index, event in enumerate(whole):
        assert events(owner, run, event.id) == whole[index + 1 :]
    for strange in ("nonsense", "99-0-0-running"):
        assert [event.type for event in events(owner, run, strange)] == ["reset", *(e.type for e in whole)]


def test_customers_see_labels_and_staff_see_details_unless_the_agent_opts_in(server, owner, staff):
    make_agent("calculate")

    def result_for(user):
        server.script(call("calculate", operation="add", a=1, b=1), "Two.")
        return events(user, agents.run("helper", "Go", user=user))[1].data

    assert result_for(owner) == {"id": 1, "tool": "calculate", "label": "Calculate", "status": "succeeded"}
    assert result_for(staff)["result"]["result"] == 2
    Agent.objects.update(show_details=True)
    assert result_for(owner)["result"]["result"] == 2


def test_a_code_agents_own_answer_replaces_what_was_streamed(server, owner, add_agent):
    @add_agent(use_tools=False)
    def editor(self, input, context):
        self.ask("Private", stateless=True)
        return Output(self.ask("Draft").answer.upper())

    server.script("secret", "draft")
    seen = events(owner, agents.run("editor", "Go", user=owner))
    assert [event.data.get("text", event.type) for event in seen[:3]] == ["draft", "reset", "DRAFT"]


@pytest.mark.django_db(transaction=True)
def test_text_streams_live_and_a_reload_picks_it_up(server, owner):
    make_agent()
    server.script(held := hold(say("One two three four"), after=2))
    run = agents.start("helper", "Count", user=owner)
    before = until(follow(Actor(owner), run), "text")
    assert text_of(before) in ("One", "One two")
    held.release()
    assert text_of(before + events(owner, run, before[-1].id)) == "One two three four"


@pytest.mark.django_db(transaction=True)
def test_cancel_closes_the_request_keeps_the_partial_text_and_the_conversation_goes_on(server, owner):
    make_agent()
    server.script(held := hold(say("One two three"), after=1), "Go on.")
    run = agents.start("helper", "Count", user=owner)
    stream = follow(Actor(owner), run)
    until(stream, "text")
    cancelled = control.cancel_run(Actor(owner), run)
    assert (cancelled.status, cancelled.answer, held.hung_up.wait(10)) == ("cancelled", "One", True)
    assert until(stream, "done")[-1].data["status"] == "cancelled"
    assert agents.run("helper", "More", user=owner, conversation=run.conversation).answer == "Go on."
    assert [message["content"] for message in server.requests[1]["messages"]] == ["Count", "One", "More"]


@pytest.mark.django_db(transaction=True)
def test_an_external_call_that_a_cancel_overtakes_still_gets_its_outcome(server, owner, add_tool):
    started, released = threading.Event(), threading.Event()

    @add_tool(effect="external", approval="none")
    def pay():
        started.set()
        released.wait(20)
        return "paid"

    make_agent("pay")
    server.script(call("pay"))
    run = agents.start("helper", "Pay", user=owner)
    assert started.wait(20)
    assert control.cancel_run(Actor(owner), run).steps.get(kind="tool").status == "unknown"
    released.set()
    for _ in range(200):
        if not outcomes.unknown_outcomes().exists():
            break
        threading.Event().wait(0.05)
    assert run.steps.get(kind="tool").output["result"] == "paid"
