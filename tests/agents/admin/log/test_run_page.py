import io
from datetime import timedelta

import pytest
from django.db.models import F

import agents
from agents.definitions.spec import AgentSpec
from agents.engine.worker.runner import drive
from agents.models import Preset, Provider, Run
from agents.services.access import Actor
from agents.services.runs.approvals import decide
from agents.services.runs.control import give_feedback
from agents.services.runs.starting import RunRequest, create_run
from tests.agents.admin.pages import CALLS, INBOX, RUNS, page_of, queries_for, words
from tests.support.agent_kit import grant, make_agent, notes
from tests.support.model_server import call, fail, say
from tools import ToolError

pytestmark = pytest.mark.postgres

ADD = call("calculate", operation="add", a=1, b=2)


def step_page(run, position):
    return f"{RUNS}{run.pk}/steps/{position}/"


def test_the_page_shows_retries_calls_cost_and_feedback(server, reader, owner):
    make_agent("calculate")
    Preset.objects.update(input_price=2, output_price=10)
    server.script(fail(503), ADD, say("It is 3.", usage=(1000, 100)))
    run = agents.run("helper", "What is 1 + 2?", user=owner)
    give_feedback(Actor(owner), run.pk, "down", "Too terse")
    shown = words(reader.get(page_of(run)))
    for expected in ("What is 1 + 2?", "It is 3.", "Attempt 2", "1,000 → 100 $0.003", "Bad Too terse"):
        assert expected in shown
    assert "The run succeeded after a retry" in shown


@pytest.mark.parametrize("kind", ["compatible", "openai"])
def test_a_call_shows_the_request_that_was_sent_as_messages_and_as_json(server, reader, owner, kind):
    make_agent("calculate", system_prompt="Be exact.")
    Provider.objects.update(kind=kind)
    server.flavour = kind
    server.script(ADD, "It is 3.")
    run = agents.run("helper", "Sum?", user=owner)
    response = reader.get(step_page(run, 2))
    assert response.context["described"]["request"] == server.requests[1]
    shown = words(response)
    assert "Be exact. user Sum? assistant calculate {" in shown
    assert 'tool { "status": "success", "result": 3' in shown
    assert "Tools offered: calculate" in shown
    assert "Reply assistant It is 3." in shown


@pytest.mark.parametrize(
    ("turns", "verdict"),
    [
        ([call("look", what="missing"), "Sorry."], "came from the data, but the agent still answered"),
        ([call("look", what="bug"), "Sorry."], "came from the code"),
        ([call("look", colour="red"), "Sorry."], "came from the model,"),
        ([fail(401)], "came from the configuration"),
        ([fail(503)] * 4, "came from the model's provider"),
        (["Paris."], "No tool was called"),
    ],
)
def test_the_verdict_names_the_source_of_a_fault(server, add_tool, reader, owner, turns, verdict):
    @add_tool(effect="read")
    def look(what: str):
        raise ToolError("No such thing.") if what == "missing" else ZeroDivisionError

    make_agent("look")
    server.script(*turns)
    assert verdict in words(reader.get(page_of(agents.run("helper", "Look.", user=owner))))


def test_what_was_trimmed_is_said(server, reader, owner):
    make_agent()
    Preset.objects.update(context_window=400)
    server.script("One.", "Two.")
    first = agents.run("helper", "word " * 150, user=owner)
    run = agents.run("helper", "word " * 150, user=owner, conversation=first.conversation)
    assert "Older messages were left out" in words(reader.get(page_of(run)))
    assert "2 older messages were left out" in words(reader.get(step_page(run, 0)))


def test_children_form_a_tree_at_no_cost_in_queries(server, reader, owner):
    make_agent("calculate", name="clerk")
    make_agent(delegates=["clerk"])
    ask = call("ask_clerk", message="Add.")
    server.script("Hello.", ask, ADD, "Three.", ask, ADD, "Again three.", "Done.")
    small, large = (agents.run("helper", "Go.", user=owner) for _ in range(2))
    rows = reader.get(page_of(large)).context["tree"].rows
    assert [[below.step.key for below in row.rows][1:2] for row in rows] == [[], ["calculate"]] * 2 + [[]]
    assert len(queries_for(reader, page_of(large))) == len(queries_for(reader, page_of(small)))
    child = words(reader.get(page_of(large.children.earliest("created_at"))))
    assert "Parent run" in child
    assert "Again three." not in child


def test_an_approval_shows_who_and_why_and_its_wait_squeezes_no_bar(server, paid, reader, owner, superuser):
    make_agent("pay")
    server.script(call("pay", amount=5, pin="s3cret", memo=""), "Paid.")
    run = agents.run("helper", "Pay.", user=owner)
    decide(Actor(superuser), run.approvals[0].pk, approve=True, reason="Invoice checked")
    drive(run.pk)
    run.steps.update(duration_ms=1000)
    run.steps.filter(position=0).update(started_at=F("started_at") - timedelta(days=2))
    response = reader.get(page_of(run))
    assert "Approved superuser" in words(response)
    assert "Invoice checked" in words(response)
    assert all(float(row.width[:-1]) > 30 for row in response.context["tree"].rows)


def test_a_sensitive_value_is_on_no_page_and_cannot_be_searched_for(server, paid, reader, owner, superuser):
    make_agent("pay")
    server.script(call("pay", '{"pin": "s3cret'), call("pay", amount=5, pin="s3cret", memo=""), "Paid.")
    run = agents.run("helper", "Pay.", user=owner)
    urls = [page_of(run), f"{RUNS}{run.pk}/live/", RUNS, CALLS, INBOX, f"{INBOX}?tab=decided"]
    assert not any("s3cret" in reader.get(url).text for url in urls)
    decide(Actor(superuser), run.approvals[0].pk, approve=True)
    drive(run.pk)
    for url in [*urls, *(step_page(run, position) for position in range(5))]:
        assert "s3cret" not in reader.get(url).text, url
    assert "••••••" in words(reader.get(step_page(run, 4)))
    assert not reader.get(RUNS, {"q": "s3cret"}).context["page"].rows
    assert len(reader.get(CALLS, {"input__contains": "s3cret"}).context["page"].rows) == 5


def test_the_data_of_a_run_that_calls_one_tool_is_masked(paid, reader, owner):
    spec = AgentSpec("pay", audience="users", direct_tool="pay")
    run = create_run(
        Actor(owner), RunRequest(agent=spec, data={"amount": 5, "pin": "s3cret"}, stateless=True)
    )
    shown = words(reader.get(page_of(run)))
    assert '"amount": 5, "pin": "••••••"' in shown


@pytest.mark.parametrize("purged", [[0], [0, 1, 2]])
def test_purged_steps_still_display(server, reader, owner, purged):
    make_agent("calculate")
    server.script(ADD, "It is 3.")
    run = agents.run("helper", "Sum?", user=owner)
    run.steps.filter(position__in=purged).update(input={}, output={})
    assert "calculate" in words(reader.get(page_of(run)))
    removed = ["has been removed" in words(reader.get(step_page(run, position))) for position in range(3)]
    assert removed == [position in purged for position in range(3)]


def test_the_log_needs_its_permission_and_cannot_be_edited(server, client, staff, superuser, owner):
    make_agent()
    server.script("Hi.")
    run = agents.run("helper", "Hi.", user=owner)
    client.force_login(grant(staff, "steward.decide_approval", "steward.change_agent"))
    for url in (RUNS, CALLS, page_of(run), step_page(run, 0), f"{RUNS}{run.pk}/live/"):
        assert client.get(url).status_code == 403
    client.force_login(superuser)
    assert client.post(page_of(run), {"answer": "Changed"}).status_code == 405
    assert client.post(f"{RUNS}{run.pk}/delete/", {"post": "yes"}).status_code == 404
    assert client.get(f"{RUNS}nonsense/change/").status_code == 404
    assert client.get(step_page(run, 10**30)).status_code == 404


def test_cancelling_someone_elses_run_takes_a_permission(server, reader, staff, owner):
    make_agent()
    run = create_run(Actor(owner), RunRequest(agent="helper", message="Hi."))
    shown = words(reader.get(page_of(run)))
    assert "No worker is running" in shown
    assert "Cancel run" not in shown
    assert "You need the permission" in words(reader.post(f"{RUNS}{run.pk}/cancel/", follow=True))
    grant(staff, "steward.cancel_run")
    assert "The run was cancelled" in words(reader.post(f"{RUNS}{run.pk}/cancel/", follow=True))


def again(client, run):
    client.post(f"{RUNS}{run.pk}/again/", {"once": str(run.pk)})
    new = Run.objects.get(via="admin")
    drive(new.pk)
    return Run.objects.get(pk=new.pk)


def test_run_again_acts_as_whoever_clicks_with_the_same_history_and_files(server, reader, staff, owner):
    make_agent()
    file = io.BytesIO(b"The total is 42.")
    file.name = "bill.txt"
    server.script("Hello.", "42.", "Still 42.")
    first = agents.run("helper", "Hi.", user=owner)
    run = agents.run("helper", "Total?", user=owner, conversation=first.conversation, attachments=[file])
    download = reader.get(f"{RUNS}files/{run.attachments.get().pk}/")
    assert b"".join(download.streaming_content) == b"The total is 42."
    assert download["Content-Disposition"].startswith("attachment")
    new = again(reader, run)
    assert (new.user, new.answer, new.untrusted) == (staff, "Still 42.", "an attached file")
    assert server.requests[2]["messages"] == server.requests[1]["messages"]
    assert first.conversation.messages.count() == 4


def test_someone_elses_words_cannot_act_with_the_clickers_rights_unconfirmed(server, sent, reader, owner):
    make_agent("note")
    server.script("No.", call("note", text="x"))
    run = agents.run("helper", "Write a note.", user=owner)
    assert again(reader, run).status == "waiting"
    assert again(reader, run).status == "waiting"  # a second click starts no second run
    assert notes() == []


def test_a_dry_run_stays_dry(server, sent, reader, staff):
    make_agent("note")
    server.script("No.", call("note", text="x"), "Done.")
    run = create_run(Actor(staff), RunRequest(agent="helper", message="Write.", dry_run=True))
    drive(run.pk)
    assert (again(reader, run).answer, notes()) == ("Done.", [])


def test_running_again_an_agent_that_is_gone_says_so(server, reader, owner):
    agent = make_agent()
    server.script("Hi.")
    run = agents.run("helper", "Hi.", user=owner)
    agent.delete()
    assert "There is no agent named" in words(reader.post(f"{RUNS}{run.pk}/again/", follow=True))
