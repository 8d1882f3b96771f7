import json
import sys

import pytest
from django.contrib.auth.models import Group
from mcp import MCPError

from agents.models import Run
from agents.models.published_tool import PublishedTool
from tests.agents.interop.clients import Mcp, key_of
from tests.support.agent_kit import grant, log, make_agent, notes
from tests.support.model_server import call, fail, hold, say
from tools.models import ToolPolicy

LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


def publish(tool, **fields):
    return PublishedTool.objects.create(tool=tool, **{"audience": "users", **fields})


def post(client, key, body=LIST, **headers):
    headers = {"Authorization": f"Bearer {key}", "Accept": "application/json, text/event-stream", **headers}
    return client.post("/mcp/", body, "application/json", headers=headers)


def test_each_agent_that_the_user_may_use_is_a_tool(mcp, server, owner):
    make_agent(name="internal", audience="staff")
    server.script(call("calculate", operation="add", a=1, b=2), "It is 3.")

    tools, result = mcp.tools(), mcp.call("ask_helper", message="1 + 2?")

    assert tools["ask_helper"].description == "Helps with sums."
    assert not {"ask_internal", "calculate"} & tools.keys()
    listed = mcp.call("list_agents").structured_content["agents"]
    assert {agent["tool"] for agent in listed} == tools.keys() - {"list_agents", "get_run"}
    assert (result.content[0].text, result.is_error) == ("It is 3.", False)
    run = Run.objects.get(pk=result.structured_content["id"])
    assert (run.via, run.user) == ("mcp", owner)
    with pytest.raises(MCPError, match="no tool 'ask_internal'"):
        mcp.call("ask_internal", message="Hello")


def test_mistakes_and_failed_runs_are_results_that_a_model_can_read(mcp, server):
    server.script(fail(401))
    cases = [({}, "message: Field required"), ({"message": " "}, "is empty"), ({"message": "Hi"}, "API key")]
    for arguments, text in cases:
        result = mcp.call("ask_helper", **arguments)
        assert result.is_error
        assert text in result.content[0].text


def test_a_slow_run_is_fetched_later_by_those_who_may_see_it(mcp, server, owner, outsider, superuser):
    answer = hold(say("At last."))
    server.script(answer)

    result = mcp.call("ask_helper", message="Hello", wait=0)
    answer.release()

    run_id = result.structured_content["id"]
    assert f'get_run with run_id "{run_id}"' in result.content[0].text
    run = json.loads(mcp.call("get_run", run_id=run_id, wait=20).content[0].text)
    assert (run["answer"], [step["kind"] for step in run["steps"]]) == ("At last.", ["llm"])
    assert "reply" not in run["steps"][0]
    for key in (key_of(outsider), key_of(superuser), key_of(owner, agents=["other"])):
        assert (
            Mcp(mcp.url, key).call("get_run", run_id=run_id).structured_content["error"]["code"]
            == "not_found"
        )
    auditor = Mcp(mcp.url, key_of(superuser, "logs"))
    assert auditor.call("get_run", run_id=run_id).structured_content["answer"] == "At last."
    assert auditor.tools().keys() == {"list_agents", "get_run"}


def test_a_published_tool_is_validated_run_and_logged_without_a_model(mcp, server):
    publish("note", alias="take_note")

    result, wrong = mcp.call("take_note", text="hi"), mcp.call("take_note", txt="hi")

    assert mcp.tools()["take_note"].input_schema["required"] == ["text"]
    assert json.loads(result.content[0].text) == {"status": "success", "result": "noted"}
    run = Run.objects.get(pk=result.structured_content["id"])
    assert (run.agent, run.via, log(run)) == ("tool:note", "mcp", [("tool", "succeeded")])
    assert (result.is_error, wrong.is_error, notes(), server.requests) == (False, True, ["hi"], [])


def test_a_published_tool_waits_for_approval(mcp, sent, client, owner):
    publish("mail")

    result = mcp.call("mail", to="ann")

    page = result.structured_content["approvals"][0]["url"]
    assert page in result.content[0].text
    assert sent == []
    client.force_login(owner)
    client.post(page, {"decision": "approve"})
    run = mcp.call("get_run", run_id=result.structured_content["id"], wait=20).structured_content
    assert (run["data"], sent) == ({"status": "success", "result": "sent"}, ["ann"])


def test_a_publication_takes_its_audience_the_tools_permission_and_a_whole_key(mcp, add_tool, owner):
    @add_tool(effect="read", permission="auth.view_user")
    def census():
        return 7

    group = Group.objects.create(name="Clerks")
    publish("census")
    publish("note", audience="groups").groups.add(group)
    publish("mail", audience="staff")
    publish("calculate", active=False)
    publish("removed_since")
    publish("open_vault")
    ToolPolicy.objects.create(tool="open_vault", enabled=False)
    published = set(PublishedTool.objects.values_list("tool", flat=True))

    assert not published & mcp.tools().keys()
    with pytest.raises(MCPError):
        mcp.call("note", text="hi")
    grant(owner, "auth.view_user").groups.add(group)
    assert published & mcp.tools().keys() == {"census", "note"}
    assert mcp.call("census").structured_content["data"]["result"] == 7
    limited = Mcp(mcp.url, key_of(owner, agents=["helper", "note"]))
    assert limited.tools().keys() == {"list_agents", "get_run", "ask_helper"}


def test_the_server_takes_keys_only_and_refuses_what_is_not_mcp(mcp, client, superuser):
    client.force_login(superuser)
    nobody = client.post("/mcp/", LIST, "application/json")

    assert (nobody.status_code, nobody["WWW-Authenticate"]) == (401, 'Bearer realm="steward"')
    assert post(client, "wrong").status_code == 401
    assert post(client, mcp.key, Origin="http://testserver").status_code == 200
    assert post(client, mcp.key, Origin="https://elsewhere.example").status_code == 403
    assert post(client, mcp.key, "{").status_code == 400
    assert post(client, mcp.key, " " * 5_000_000).status_code == 413
    assert client.get("/mcp/", headers={"Authorization": f"Bearer {mcp.key}"}).status_code == 405


def test_without_the_sdk_the_reply_names_the_extra(db, client, owner, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    monkeypatch.delitem(sys.modules, "agents.interop.mcp.protocol", raising=False)
    monkeypatch.delattr("agents.interop.mcp.protocol", raising=False)

    reply = post(client, key_of(owner))

    assert reply.status_code == 501
    assert "django-steward[mcp]" in reply.json()["error"]["message"]


def test_the_request_to_connect_an_account_brings_its_link(server, owner, sign_in, live_server, settings):
    settings.ALLOWED_HOSTS = ["127.0.0.1"]
    make_agent("crm_whoami", name="crm")
    publish("crm_whoami")
    server.script(call("crm_whoami"), "Connect.")
    site = live_server.url.replace(
        "localhost", "127.0.0.1"
    )  # the one address that `sign_in` lets tests reach
    mcp, url = Mcp(f"{site}/mcp/", key_of(owner)), f"{site}/connections/{sign_in.pk}/"

    for result in (mcp.call("ask_crm", message="Who am I?"), mcp.call("crm_whoami")):
        assert result.content[0].text.endswith(f"account, and then ask again. {url}")
        assert url in mcp.call("get_run", run_id=result.structured_content["id"]).content[0].text
