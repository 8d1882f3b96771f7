import json

import pytest
from django.db import connection
from django.template import RequestContext, Template
from django.test.utils import CaptureQueriesContext

import agents
from agents import Output
from agents.chat import parts
from agents.models import Run
from agents.retention import erasing
from agents.services.access import Actor
from agents.testing import ScriptedModel, call, fail
from tests.support.agent_kit import make_agent

pytestmark = pytest.mark.postgres

BIG = 12345678901234567891


def ask(user, conversation=None):
    with ScriptedModel(["Let me add.", call("calculate", operation="add", a=BIG, b=1)], "It is **big**."):
        return agents.run("helper", "Add <b>them</b>", user=user, conversation=conversation)


def turns(client, run):
    client.force_login(run.user)
    return client.get(f"/chat/conversations/{run.conversation_id}/turns/").json()["turns"]


def changes(client, run):
    client.force_login(run.user)
    body = b"".join(client.get(f"/chat/runs/{run.pk}/changes/").streaming_content).decode()
    frames = [frame.split("\n") for frame in body.split("\n\n") if frame.startswith("event")]
    return [(kind.removeprefix("event: "), json.loads(data.removeprefix("data: "))) for kind, data in frames]


@pytest.fixture(autouse=True)
def helper(db):
    return make_agent("calculate")


def test_the_page_needs_a_login_and_allows_nothing_inline_or_remote(client, owner):
    assert client.get("/").url == "/accounts/login/?next=/"
    client.force_login(owner)
    policy = client.get("/")["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';")
    assert "frame-ancestors 'none'" in policy


def test_static_files_may_come_from_their_own_host(client, owner, settings):
    settings.STATIC_URL = "https://static.example.com/s/"
    client.force_login(owner)
    assert "script-src 'self' static.example.com;" in client.get("/")["Content-Security-Policy"]


def test_the_page_runs_right_to_left_in_such_a_language(client, owner, settings):
    settings.LANGUAGE_CODE = "he"
    client.force_login(owner)
    assert '<html lang="he" dir="rtl">' in client.get("/").text


def test_an_agent_is_offered_only_to_those_who_may_use_it(client, rf, owner, staff):
    make_agent(name="inside", label='<i>"Inside"', audience="staff")

    def bubble(user, name="inside"):
        request = rf.get("/")
        request.user = user
        return Template("{% load steward %}{% steward_chat name %}").render(
            RequestContext(request, {"name": name})
        )

    assert 'aria-label="Chat with &lt;i&gt;&quot;Inside&quot;"' in bubble(staff)
    assert bubble(owner) == bubble(staff, "no such agent") == ""
    assert "Log in" in client.get("/chat/bubble/inside/").text
    client.force_login(owner)
    assert client.get("/chat/bubble/inside/").status_code == 404
    assert "inside" not in [agent["name"] for agent in client.get("/").context["config"]["agents"]]


@pytest.mark.parametrize(
    "path",
    [
        "conversations/{0.conversation_id}/turns/",
        "conversations/{0.conversation_id}/export.md",
        "runs/{0.pk}/changes/",
    ],
)
def test_nobody_else_reads_a_conversation(client, owner, outsider, path):
    address = "/chat/" + path.format(ask(owner))
    assert client.get(address).status_code == 401
    client.force_login(outsider)
    assert client.get(address).status_code == 404


def test_only_staff_get_arguments_and_results_and_long_numbers_stay_exact(client, owner, staff):
    run = ask(owner)
    [turn] = turns(client, run)
    assert [part["type"] for part in turn["parts"]] == ["text", "call", "text"]
    assert str(BIG)[:10] not in json.dumps([turn, changes(client, run)])

    card = turns(client, ask(staff))[0]["parts"][1]
    assert {"name": "A", "value": str(BIG)} in card["arguments"]
    assert str(BIG + 1) in card["result"]


def test_whoever_confirms_sees_characters_that_would_reorder_the_text(client, owner, add_tool):
    @add_tool(effect="external")
    def pay(memo: str):
        return "paid"

    make_agent("pay", name="payer")
    with ScriptedModel(call("pay", memo="to \u202eecila")):
        approval = agents.run("payer", "Pay", user=owner).all_approvals.get()
    assert parts.approval(Actor(owner), approval)["arguments"] == [
        {"name": "Memo", "value": "to \\u202eecila"}
    ]
    client.force_login(owner)
    assert "to \\u202eecila" in client.get(f"/approvals/{approval.pk}/").text


def test_the_stream_and_the_history_name_their_parts_alike(client, owner):
    told = changes(client, run := ask(owner))
    streamed = list(dict.fromkeys(data["key"] for kind, data in told if kind == "part"))
    assert told[-1] == ("done", {"turn": turns(client, run)[0]})
    assert streamed == [part["key"] for part in told[-1][1]["turn"]["parts"]]


def test_a_code_agents_own_calls_and_structured_answer_are_shown(client, owner, add_agent):
    @add_agent()
    def coded(self, input, context):
        return Output("", context.call_tool("calculate", {"operation": "add", "a": 1, "b": 2}))

    card, text = turns(client, agents.run("coded", "Go", user=owner))[0]["parts"]
    assert (card["label"], card["status"]) == ("Calculate", "succeeded")
    assert text["html"].startswith('<pre data-language="json">')


def test_a_failed_run_keeps_the_message_and_tells_why(client, owner):
    with ScriptedModel(fail("provider_auth")):
        [turn] = turns(client, agents.run("helper", "Hello", user=owner))
    assert (turn["message"], turn["parts"], turn["run"]["error"]["code"]) == ("Hello", [], "provider_auth")


@pytest.mark.parametrize("purge", [erasing.remove_payloads, erasing.remove_text, lambda runs: runs.delete()])
def test_a_conversation_outlives_its_log(client, staff, purge):
    run = ask(staff)
    purge(Run.objects.all())
    [turn] = turns(client, run)
    assert "arguments" not in turn["parts"][1]
    assert [part.get("label", "text") for part in turn["parts"]] == ["text", "Calculate", "text"]


def test_a_page_of_turns_takes_a_constant_number_of_queries(client, staff):
    run = ask(staff)
    client.force_login(staff)

    def queries():
        with CaptureQueriesContext(connection) as captured:
            client.get(f"/chat/conversations/{run.conversation_id}/turns/")
        return len(captured)

    few = queries()
    for _ in range(3):
        ask(staff, run.conversation_id)
    assert queries() == few


def test_an_export_holds_what_was_said_and_no_results(client, owner):
    client.force_login(owner)
    reply = client.get(f"/chat/conversations/{ask(owner).conversation_id}/export.md")
    assert reply["Content-Disposition"] == 'attachment; filename="add-bthemb.md"'
    assert reply.text.split("\n\n") == [
        "# Add <b>them</b>",
        "## You",
        "Add <b>them</b>",
        "## Agent",
        "Let me add.",
        "> Tool: Calculate (succeeded)",
        "It is **big**.\n",
    ]
