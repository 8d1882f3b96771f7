"""One connection to an MCP server, under one deadline."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import pydantic
from django.views.decorators.debug import sensitive_variables

from tools import http
from tools.contract import ToolError
from tools.plumbing import jsontext
from tools.sources.mcp.mending import Mender
from tools.sources.remote import Credentials, RemoteSettings, signed_in

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult, Tool

MAX_TOOLS = 10_000  # against a list that never ends
MAX_LIST_CHARS = 50_000_000
MAX_REMOTE_NAME = 255
REVIEWED_KEYS = ("title", "description", "inputSchema", "outputSchema", "annotations")
# JSON-RPC's codes for a request that was turned down before anything ran.
NOT_STARTED = (-32601, -32602)

T = TypeVar("T")


class Listing(NamedTuple):
    definitions: dict[str, dict[str, Any]]  # by name
    unusable: str  # the names of the others, for an administrator


@sensitive_variables()
def list_tools(server: RemoteSettings, user: Any) -> Listing:
    """Raises `ToolError`."""
    try:
        return _visit(server, user, _Visit.listing)[0]
    except http.HttpError as error:
        raise ToolError(str(error)) from None


@sensitive_variables()
def call_tool(
    server: RemoteSettings, user: Any, name: str, reviewed: Any, args: dict[str, Any]
) -> tuple[CallToolResult, Credentials]:
    """Raises `ToolError` or `HttpError`."""
    return _visit(server, user, lambda visit, client: visit.call(client, name, reviewed, args))


@sensitive_variables()
def _visit(
    server: RemoteSettings, user: Any, work: Callable[[_Visit, Client], Awaitable[T]]
) -> tuple[T, Credentials]:
    def attempt(token: str) -> tuple[_Visit, T | http.HttpError]:
        visit = _Visit(server, Credentials(server, token))
        try:
            return visit, visit.run(lambda client: work(visit, client))
        except http.HttpError as error:
            return visit, error

    def is_refused(attempted: tuple[_Visit, Any]) -> bool:
        visit, result = attempted
        return isinstance(result, http.HttpError) and visit.status == 401 and not result.sent

    visit, result = signed_in(server, user, attempt, is_refused)
    if isinstance(result, http.HttpError):
        raise result
    return result, visit.credentials


class _Visit:
    def __init__(self, server: RemoteSettings, credentials: Credentials) -> None:
        self.server, self.credentials = server, credentials
        self.transport = http.GuardedTransport()
        self.mender = Mender()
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
                async with Client(
                    streams, cache=None, validate_tool_results=False, middleware=[self.mender]
                ) as client:
                    finished.append(await work(client))

        try:
            http.run(exchange, self.server.timeout_seconds)
        except Exception as cause:
            if not finished:  # a failure to say goodbye must not lose the result
                raise self._explain(cause) from None
        return finished[0]

    async def listing(self, client: Client) -> Listing:
        found, size = {}, 0
        async for tool in self._tools(client):
            name = self.credentials.hide(tool.name)
            if 0 < len(name) <= MAX_REMOTE_NAME and jsontext.clean_text(name) == name:
                found[name] = self._definition(tool)
                size += len(jsontext.dumps(found[name]))
            if size > MAX_LIST_CHARS:
                raise ToolError(f"The server's list of tools has more than {MAX_LIST_CHARS} characters.")
        others = [name for name in self.credentials.hide(self.mender.listed) if name not in found]
        return Listing(found, jsontext.clean_text(self.credentials.quote(", ".join(others))))

    async def call(self, client: Client, name: str, reviewed: Any, args: dict[str, Any]) -> CallToolResult:
        current = None
        async for tool in self._tools(client):
            if tool.name == name:
                current = self._definition(tool)
        if current is None:
            raise ToolError("The server no longer offers this tool.")
        if jsontext.digest(current) != jsontext.digest(reviewed):
            raise ToolError(
                "The server has changed this tool, so it was not called. "
                "An administrator must refresh the server's tools and review it."
            )
        self.sent_before_call = self.transport.requests_sent
        # The SDK would write a `Decimal` as a string.
        return await client.call_tool(name, json.loads(jsontext.dumps(args)))

    async def _tools(self, client: Client) -> AsyncIterator[Tool]:
        cursor = None
        for _ in range(MAX_TOOLS):
            page = await client.list_tools(cursor=cursor)
            if len(self.mender.listed) > MAX_TOOLS or (cursor and page.next_cursor == cursor):
                break
            for tool in page.tools:
                yield tool
            if not (cursor := page.next_cursor):
                return
        raise ToolError(f"The server's list of tools does not end, or has more than {MAX_TOOLS}.")

    def _definition(self, tool: Tool) -> dict[str, Any]:
        listed = self.credentials.hide(jsontext.parse(tool.model_dump_json(by_alias=True, exclude_none=True)))
        return {key: listed[key] for key in REVIEWED_KEYS if key in listed}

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
        if isinstance(cause, pydantic.ValidationError):
            error = http.HttpError("The server's reply does not follow the MCP specification.")
        if isinstance(cause, MCPError):
            sent = sent and cause.code not in NOT_STARTED and not 300 <= self.status < 500
            status = f" with status {self.status}" if self.status >= 300 else ""
            # A parse error quotes a clipped piece of the reply, in which a secret would not be recognised.
            detail = "not MCP" if cause.code == -32700 else self.credentials.quote(cause.message)
            error = http.HttpError(f"The MCP request failed{status}: {detail.rstrip('.')}.")
        error.sent = sent
        return error
