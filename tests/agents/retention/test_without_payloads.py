import threading

import pytest

import agents
from agents import signals
from agents.models import Step
from agents.retention import erasing, receivers
from agents.retention.purging import purge
from agents.services.access import Actor
from agents.services.runs.events import follow
from agents.testing import ScriptedModel, call
from tests.agents.retention.traces import where
from tests.support.agent_kit import make_agent
from tests.support.services import wait_until

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.postgres]


def test_payloads_go_when_the_run_ends_but_after_the_sites_receivers(owner, sent):
    seen = []

    def host_receiver(run, **_):
        seen.append(run.steps.get(kind="tool").input["arguments"])

    signals.run_finished.disconnect(receivers.remove_due_payloads)  # as at start-up
    signals.run_finished.connect(host_receiver)
    make_agent("note", keep_payloads=False)
    try:
        with ScriptedModel(call("note", text="private"), "Noted."):
            run = agents.run("helper", "Note it.", user=owner, stateless=True)
    finally:
        signals.run_finished.disconnect(host_receiver)
    assert (seen, run.answer) == ([{"text": "private"}], "Noted.")
    assert where("private") == {"Tone.prompt"}  # the note itself


def test_a_delegate_that_keeps_no_payloads_empties_the_whole_tree(owner):
    make_agent(name="doctor", keep_payloads=False)
    make_agent(delegates=["doctor"])
    with ScriptedModel(call("ask_doctor", message="private"), "private", "Done."):
        run = agents.run("helper", "Ask.", user=owner, stateless=True)
    assert (run.answer, where("private")) == ("Done.", set())


def test_the_workers_finish_what_a_dying_process_left(owner, monkeypatch):
    make_agent(keep_payloads=False)
    with monkeypatch.context() as patch, ScriptedModel("Hello."):
        patch.setattr(erasing, "remove_payloads", lambda runs: 0)
        agents.run("helper", "Hi", user=owner, stateless=True, data="private")
    assert where("private")
    purge()
    assert where("private") == set()


def test_a_listener_hears_the_run_to_its_end(owner, sent):
    go_on = threading.Event()
    make_agent("note", keep_payloads=False)
    with ScriptedModel(["One. ", call("note", text="a")], lambda request: go_on.wait(20) and "Two."):
        run = agents.start("helper", "Note it.", user=owner)
        wait_until(lambda: run.steps.count() == 3)
        events = filter(None, follow(Actor(owner), run))
        heard = [next(events) for _ in range(4)]
        go_on.set()
        wait_until(lambda: not Step.objects.exclude(input={}).exists())
    heard += events
    said = [event.data.get("text", event.type) for event in heard if event.type != "status"]
    assert said == ["One. ", "tool_call", "tool_result", "Two.", "done"]

    resumed = [event for event in follow(Actor(owner), run, heard[1].id) if event]
    assert resumed[0].type == "reset"
    assert [event.data["text"] for event in resumed if event.type == "text"][-1] == "Two."
