"""Listing and calling an MCP server's tools, through the official SDK and the guarded client."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from django.views.decorators.debug import sensitive_variables

from tools import http
from tools.contract import Approval, Effect, ToolContext, ToolError
from tools.plumbing import jsontext
from tools.sources.remote import Credentials, RemoteSettings, RemoteTool

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult

# The admin shows all of a server's tools in one form, and Django accepts 1,000 fields by default.
MAX_TOOLS = 130
MAX_PAGES = 50
MAX_REMOTE_NAME = 255
REVIEWED_KEYS = ("title", "description", "inputSchema", "outputSchema", "annotations")
# JSON-RPC's codes for a request that was turned down before anything ran.
NOT_STARTED = (-32601, -32602)

T = TypeVar("T")


class ReviewedTool(Protocol):
    name: str
    definition: Any
    effect: str
    approval: str
    trusted: bool
    outbound: bool

    @property
    def tool_name(self) -> str: ...


@sensitive_variables()
def list_definitions(server: RemoteSettings) -> dict[str, dict[str, Any]]:
    """The server's tools by name. Raises `ToolError`."""
    visit = _Visit(server)
    try:
        return visit.run(visit.definitions)
    except http.HttpError as error:
        raise ToolError(str(error)) from None


class McpServerTool(RemoteTool):
    source = "mcp"

    def __init__(self, server: RemoteSettings, row: ReviewedTool) -> None:
        super().__init__(server)
        self.server, self.row = server, row
        self.effect = cast(Effect, row.effect)
        self.approval = cast(Approval, row.approval)
        self.untrusted = not row.trusted
        self.outbound = row.outbound

    @property
    def edition(self) -> str:  # type: ignore[override]
        return jsontext.digest([self.server.url, self.server.headers, self.row.definition])

    def get_definition(self) -> dict[str, Any]:
        definition = self.row.definition
        function = {
            "name": self.row.tool_name,
            "description": definition.get("description") or definition.get("title") or self.row.name,
            "parameters": {"properties": {}, **definition["inputSchema"]},
        }
        return {"type": "function", "function": function}

    @sensitive_variables()
    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        visit = _Visit(self.server)
        try:
            result = visit.run(lambda client: visit.call(client, self.row, args))
        except http.HttpError as error:
            raise self.failure(error) from None
        # The model cannot be handed images or files as a tool result.
        text = "\n".join(
            getattr(getattr(block, "resource", block), "text", None)
            or getattr(block, "uri", None)
            or ("" if block.type == "text" else f"[{block.type} left out]")
            for block in result.content
        )
        text = jsontext.clean_text(text)
        if result.is_error:
            raise ToolError(visit.credentials.quote(text) or "The server reported an error.")
        value = text if result.structured_content is None else jsontext.plain(result.structured_content)
        return {"status": "success", "result": visit.credentials.hide(value)}


class _Visit:
    """One connection to a server, under one deadline."""

    def __init__(self, server: RemoteSettings) -> None:
        self.server = server
        self.credentials = Credentials(server)
        self.transport = http.GuardedTransport()
        self.sent_before_call: int | None = None
        self.status = 200

    def run(self, work: Callable[[Client], Awaitable[T]]) -> T:
        try:
            from mcp import Client
            from mcp.client.streamable_http import streamable_http_client
        except ImportError:
            raise ToolError("MCP servers need an extra: pip install 'django-steward[mcp]'.") from None

        finished: list[T] = []

        async def exchange() -> None:
            async with self.transport.client(self.credentials.headers) as web:
                web.event_hooks["response"].append(self._note_status)
                streams = streamable_http_client(self.server.url, http_client=web, max_sse_event_size=None)
                async with Client(streams, cache=None, validate_tool_results=False) as client:
                    finished.append(await work(client))

        try:
            http.run(exchange, self.server.timeout_seconds)
        except Exception as cause:
            if not finished:  # a failure to say goodbye must not lose the result
                raise self._explain(cause) from None
        return finished[0]

    async def definitions(self, client: Client) -> dict[str, dict[str, Any]]:
        found, cursor = {}, None
        for _ in range(MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            for tool in page.tools:
                listed = jsontext.parse(tool.model_dump_json(by_alias=True, exclude_none=True))
                listed = self.credentials.hide(listed)
                if 0 < len(listed["name"]) <= MAX_REMOTE_NAME:
                    found[listed["name"]] = {key: listed[key] for key in REVIEWED_KEYS if key in listed}
            if len(found) > MAX_TOOLS:
                break
            if not (cursor := page.next_cursor):
                return found
        raise ToolError(f"The server lists more than {MAX_TOOLS} tools or {MAX_PAGES} pages of them.")

    async def call(self, client: Client, row: ReviewedTool, args: dict[str, Any]) -> CallToolResult:
        current = (await self.definitions(client)).get(row.name)
        if current is None:
            raise ToolError("The server no longer offers this tool.")
        if jsontext.digest(current) != jsontext.digest(row.definition):
            raise ToolError(
                "The server has changed this tool, so it was not called. "
                "An administrator must refresh the server's tools and review it."
            )
        self.sent_before_call = self.transport.requests_sent
        # The SDK would write a `Decimal` as a string.
        return await client.call_tool(row.name, json.loads(jsontext.dumps(args)))

    async def _note_status(self, reply: Any) -> None:
        if reply.request.method == "POST":
            self.status = reply.status_code

    def _explain(self, cause: BaseException) -> Exception:
        from mcp import MCPError

        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        if isinstance(cause, ToolError):
            return cause
        cause = self.transport.overflow or cause
        sent = self.sent_before_call is not None and self.transport.requests_sent > self.sent_before_call
        error = http.explain(cause)
        if isinstance(cause, MCPError):
            sent = sent and cause.code not in NOT_STARTED and not 300 <= self.status < 500
            status = f" with status {self.status}" if self.status >= 300 else ""
            # A parse error quotes a clipped piece of the reply, in which a secret would not be recognised.
            detail = "not MCP" if cause.code == -32700 else self.credentials.quote(cause.message)
            error = http.HttpError(f"The MCP request failed{status}: {detail.rstrip('.')}.")
        error.sent = sent
        return error
