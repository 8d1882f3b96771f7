"""Puts one request through the official SDK, which is an ASGI application. Needs the `mcp` extra."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import anyio
from asgiref.sync import async_to_sync, sync_to_async
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings

from agents.api.replies import explain
from agents.errors import StewardError
from agents.interop.mcp.catalog import Catalog, Offer, Result
from tools.plumbing import jsontext

logger = logging.getLogger("steward.interop")

INSTRUCTIONS = (
    "Each ask_ tool puts a question to one of this site's agents. A call that needs a person's approval, or "
    "takes long, returns a run id: pass any link on to the person, and read the result with get_run."
)

T = TypeVar("T")


def exchange(request: HttpRequest, body: bytes, catalog: Catalog) -> HttpResponse:
    """The server lasts for this request only, so it needs no lifespan and no event loop of the host's."""
    origins = [f"{request.scheme}://{request.get_host()}", *settings.CSRF_TRUSTED_ORIGINS]
    manager = StreamableHTTPSessionManager(
        _server(catalog),
        stateless=True,
        json_response=True,
        max_request_body_size=len(body) + 1,  # the view has limited it
        security_settings=TransportSecuritySettings(validate_host=False, allowed_origins=origins),
    )
    given = {"Accept": "*/*", **request.headers}  # as HTTP reads a missing Accept; the SDK would refuse
    headers = [(name.lower().encode(), value.encode("latin-1", "replace")) for name, value in given.items()]
    scope = {
        "type": "http",
        "method": request.method,
        "path": request.path,
        "query_string": b"",
        "headers": headers,
    }
    unread = [{"type": "http.request", "body": body}]
    reply = HttpResponse(headers={"Cache-Control": "no-store"})

    async def receive() -> Any:
        return unread.pop() if unread else await anyio.sleep_forever()

    async def send(message: Any) -> None:
        if message["type"] == "http.response.start":
            reply.status_code, reply["Content-Type"] = message["status"], "text/plain"
            for name, value in message["headers"]:
                reply[name.decode()] = value.decode("latin-1")
        else:
            reply.write(message.get("body", b""))

    async def serve() -> None:
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    async_to_sync(serve)()
    if catalog.retry_after:
        reply["Retry-After"] = catalog.retry_after
    return reply


def _server(catalog: Catalog) -> Server[Any]:
    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        offers = await _on_request_thread(catalog.offers)
        return types.ListToolsResult(tools=[_tool(offer) for offer in offers.values()])

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        offer = (await _on_request_thread(catalog.offers)).get(params.name)
        if offer is None:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {params.name[:100]!r} that you may use.")
        result = await _on_request_thread(lambda: _call(offer, params.arguments or {}))
        return types.CallToolResult(
            content=[types.TextContent(text=result.text)],
            structured_content=jsontext.parse(jsontext.dumps(result.data)),
            is_error=result.is_error,
        )

    return Server(
        "steward",
        title="Steward",
        instructions=INSTRUCTIONS,
        get_tool_input_schema=lambda name: None,  # no argument travels in a header
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _tool(offer: Offer) -> types.Tool:
    return types.Tool(
        name=offer.name,
        title=offer.title,
        description=offer.description,
        input_schema=jsontext.parse(jsontext.dumps(offer.schema)),
        annotations=types.ToolAnnotations.model_validate(offer.hints),
    )


def _call(offer: Offer, arguments: dict[str, Any]) -> Result:
    """A refusal is a result and not a protocol error, so that the calling model can read it."""
    try:
        return offer.call(arguments)
    except StewardError as error:
        return Result(error.message, {"error": {"code": error.code, "message": error.message}}, is_error=True)


async def _on_request_thread(function: Callable[[], T]) -> T:
    try:
        return await sync_to_async(function)()
    except Exception as error:
        logger.exception("An MCP request failed.")
        raise MCPError(types.INTERNAL_ERROR, explain(error).message) from None
