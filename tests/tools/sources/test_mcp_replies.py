"""What real servers send, which a server made with the SDK would refuse to."""

import json
import re

import pytest
from lxml import html

from tools import ToolError
from tools.models import McpServer
from tools.testing import call_tool

OBJECT = {"type": "object"}


@pytest.fixture
def remote(request, db, web_server, allow_loopback):
    """It lists `tools` ten at a time, and answers every call with `result`."""
    version = getattr(request, "param", "2025-06-18")
    frame = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if version > "2026" else {}

    def answer(method, params):
        if method == "initialize":
            return {
                "protocolVersion": version,
                "capabilities": {},
                "serverInfo": {"name": "x", "version": "1"},
            }
        if method == "server/discover" and frame:
            return {"supportedVersions": [version], "capabilities": {"tools": {}}}
        if method == "tools/list":
            end = int(params.get("cursor") or 0) + 10
            more = {"nextCursor": web_server.cursor or str(end)} if end < len(web_server.tools) else {}
            return {"tools": web_server.tools[end - 10 : end], **more}
        return web_server.result if method == "tools/call" else None

    def behave(handler):
        asked = json.loads(handler.body or "{}")
        result = answer(asked.get("method"), asked.get("params") or {})
        if result is None:
            return handler.send("", 400 if "id" in asked else 202)
        reply = {"jsonrpc": "2.0", "id": asked["id"], "result": frame | result}
        return handler.send(reply, headers={"Content-Type": "application/json"})

    web_server.behave, web_server.cursor, web_server.result = behave, None, {"content": []}
    web_server.tools = [{"name": "ask", "inputSchema": OBJECT}]
    web_server.row = McpServer.objects.create(name="desk", url=web_server.url, audience="anyone")
    return web_server


def call(remote, name="ask"):
    remote.row.refresh_tools()
    remote.row.tools.update(enabled=True)
    return call_tool(f"desk__{name}")


def text(*texts):
    return [{"type": "text", "text": each} for each in texts]


@pytest.mark.parametrize(
    ("content", "data", "expected"),
    [
        (text("Refunds take 14 days"), {"hits": 1}, {"text": "Refunds take 14 days", "result": {"hits": 1}}),
        (text('{ "a": 1.5 }', "Roughly."), {"a": 1.5}, {"text": "Roughly.", "result": {"a": 1.5}}),
        (text("a", '{"b": 1}'), {"result": ["a", {"b": 1}]}, {"result": {"result": ["a", {"b": 1}]}}),
        (text("007"), {"result": "007"}, {"result": {"result": "007"}}),
        (None, {"hits": 1}, {"result": {"hits": 1}}),
        ([{"type": "video"}, {"text": "Hi"}], None, {"result": "[unreadable part left out]\nHi"}),
        (
            [
                {"type": "resource_link", "name": "Terms", "uri": "doc://1", "description": "Of 2026"},
                {"type": "resource", "resource": {"uri": "doc://2", "blob": "AA=="}},
                {"type": "resource", "resource": {"uri": "doc://3", "text": "Inside"}},
            ],
            {},
            {"text": "Terms doc://1 Of 2026\n[file left out: doc://2]\nInside", "result": {}},
        ),
    ],
)
def test_every_part_of_a_result_reaches_the_model_once(remote, content, data, expected):
    remote.result = {"content": content, "structuredContent": data}
    assert call(remote) == {"status": "success", **expected}


def test_an_error_keeps_its_data(remote):
    remote.result = {"content": text("Too many."), "structuredContent": {"wait": 5}, "isError": True}
    assert call(remote)["message"] == 'Too many. {"wait": 5}'


@pytest.mark.parametrize("remote", ["2025-06-18", "2026-07-28"], indirect=True)
def test_one_odd_tool_does_not_fail_the_listing(remote):
    either = {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}
    remote.tools = [
        {"name": "empty", "inputSchema": {}},
        {"name": "absent", "description": "Kept.", "outputSchema": 5, "annotations": "none"},
        {"name": "nulls", "inputSchema": {"type": ["object", "null"], "required": None, "properties": []}},
        {"name": "either", "inputSchema": either},
        {"name": "scalar", "inputSchema": {"type": "string"}},
        {"name": "x" * 256, "inputSchema": OBJECT},
        {"name": 7},
        "nonsense",
    ]
    assert call(remote, "empty")["status"] == "success"
    assert dict(remote.row.tools.values_list("name", "definition")) == {
        "empty": {"inputSchema": OBJECT},
        "absent": {"inputSchema": OBJECT, "description": "Kept."},
        "nulls": {"inputSchema": OBJECT | {"properties": {}}},
        "either": {"inputSchema": OBJECT | either},
    }
    assert re.search(r"not valid: scalar, x+, 7$", McpServer.objects.get().last_error)


def test_a_list_that_is_no_list_or_never_ends_is_explained(remote):
    remote.tools, remote.cursor = remote.tools * 30, "10"
    with pytest.raises(ToolError, match="does not end"):
        remote.row.refresh_tools()
    remote.tools = "nonsense"
    with pytest.raises(ToolError, match="does not follow the MCP specification"):
        remote.row.refresh_tools()


@pytest.mark.slow
def test_hundreds_of_tools_are_listed_reviewed_by_the_page_and_called(remote, boss):
    remote.tools = [{"name": f"t{number:03}", "inputSchema": OBJECT} for number in range(600)]
    remote.row.refresh_tools()
    remote.row.tools.filter(name="t000").update(enabled=True)
    address = f"/admin/steward_tools/mcpserver/{remote.row.pk}/change/"
    page = html.fromstring(boss.get(f"{address}?tools_page=12").text)
    fields = dict(page.get_element_by_id("mcpserver_form").form_values())
    remote.row.tools.create(name="a_newcomer", definition={"inputSchema": OBJECT})  # which shifts the pages
    ticked = {f"tools-{n}-{box}": "on" for n in range(50) for box in ("enabled", "trusted", "outbound")}
    assert boss.post(address, fields | ticked).status_code == 302
    enabled = remote.row.tools.filter(enabled=True).values_list("name", flat=True)
    assert list(enabled) == ["t000", *(f"t{number}" for number in range(550, 600))]
    assert call_tool("desk__t599")["status"] == "success"
