"""A conversation outlives its logs and can be edited. The log neither revives nor hides what it has lost."""

import pytest
from django.core.files.base import ContentFile

import agents
from agents.models import Attachment, Run
from agents.retention.erasing import remove_payloads
from agents.services.access import Actor
from agents.services.runs.starting import RunRequest, create_run
from tests.agents.admin.log.test_run_page import again, step_page
from tests.agents.admin.pages import page_of, words
from tests.support.agent_kit import make_agent
from tests.support.model_server import call

pytestmark = pytest.mark.postgres

PARTIAL = "This request can no longer be shown whole"


@pytest.fixture
def turns(server, add_tool, owner):
    @add_tool(effect="read")
    def address(of: str):
        return "Elm Street"

    make_agent("address")
    server.script(call("address", of="Aunt May"), "Found.", "Welcome.")
    first = agents.run("helper", "Find her.", user=owner, attachments=[ContentFile(b"Hi", "a.txt")])
    return first, agents.run("helper", "Thanks.", user=owner, conversation=first.conversation)


def edit(message, owner):
    request = RunRequest(
        agent="helper", message="Edited.", conversation=message.conversation, replace=message.pk
    )
    create_run(Actor(owner), request)


def test_run_again_names_whose_rights_it_uses(turns, reader):
    assert "with the rights of staff, not those of owner" in words(reader.get(page_of(turns[1])))


@pytest.mark.parametrize("purged", [1, 2])
def test_run_again_does_not_bring_purged_results_back(turns, reader, server, purged):
    remove_payloads(Run.objects.filter(pk__in=[run.pk for run in turns[:purged]]))
    assert "removed from the log are left out" in words(reader.get(page_of(turns[1])))
    server.script("Again.")
    new = again(reader, turns[1])
    kept = f"{new.input} {server.requests[-1]} {reader.get(step_page(new, 0)).text}"
    assert ("Elm Street" in kept, "Aunt May" in kept) == (False, False)
    assert [message["content"] for message in new.input["history"]] == ["Find her.", "Found."]


def test_a_later_turn_does_not_show_purged_results_but_the_model_still_gets_them(
    turns, reader, server, owner
):
    shown = words(reader.get(step_page(turns[1], 0)))
    assert ("Elm Street" in shown, PARTIAL in shown) == (True, False)
    remove_payloads(Run.objects.filter(pk=turns[0].pk))
    server.script("Bye.")
    third = agents.run("helper", "Bye.", user=owner, conversation=turns[0].conversation)
    assert "Elm Street" in str(server.requests[-1])
    for run in (turns[1], third):
        shown = words(reader.get(step_page(run, 0)))
        assert ("Elm Street" in shown, "Aunt May" in shown, "Found." in shown) == (False, False, True)
        assert f"{PARTIAL}. Calls and results of earlier turns have been removed" in shown


def test_a_request_says_that_its_messages_were_replaced(turns, reader, owner, server):
    edit(turns[0].messages.earliest("offset"), owner)
    assert f"{PARTIAL}. Earlier messages have since been" in words(reader.get(step_page(turns[1], 0)))
    assert "Earlier messages have since been" in words(reader.get(page_of(turns[1])))
    server.script("Again.")
    assert "history" not in again(reader, turns[1]).input


def test_run_again_keeps_the_history_of_a_question_that_was_replaced(turns, reader, owner, server):
    edit(turns[1].messages.earliest("offset"), owner)
    assert PARTIAL not in words(reader.get(step_page(turns[1], 0)))
    server.script("Again.")
    assert len(again(reader, turns[1]).input["history"]) == 4


def test_a_request_says_that_a_file_is_gone(turns, reader):
    Attachment.objects.all().delete()
    for run in turns:
        assert f"{PARTIAL}. A file is no longer stored" in words(reader.get(step_page(run, 0)))


@pytest.mark.parametrize("position", [0, 1])
def test_a_request_says_that_earlier_steps_were_purged(turns, reader, position):
    turns[0].steps.filter(position=position).update(input={}, output={})
    assert f"{PARTIAL}. Earlier steps of this run" in words(reader.get(step_page(turns[0], 2)))
