"""One tool of an MCP server, as an administrator reviewed it."""

from typing import Any, Protocol, cast

from django.views.decorators.debug import sensitive_variables

from tools import http
from tools.contract import Approval, Effect, ToolContext
from tools.plumbing import jsontext
from tools.schema import definition
from tools.sources.mcp import results, visit
from tools.sources.remote import RemoteSettings, RemoteTool


class ReviewedTool(Protocol):
    name: str
    definition: Any
    effect: str
    approval: str
    trusted: bool
    outbound: bool

    @property
    def tool_name(self) -> str: ...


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
        return jsontext.digest(
            [self.server.url, self.server.headers, self.row.definition, *self.signs_in_with]
        )

    def get_definition(self) -> dict[str, Any]:
        listed = self.row.definition
        description = listed.get("description") or listed.get("title") or self.row.name
        return definition(self.row.tool_name, description, {"properties": {}, **listed["inputSchema"]})

    @sensitive_variables()
    def execute(self, args: dict[str, Any], context: ToolContext) -> object:
        try:
            result, credentials = visit.call_tool(
                self.server, context.user, self.row.name, self.row.definition, args
            )
        except http.HttpError as error:
            raise self.failure(error) from None
        return results.payload(result, credentials)
