"""The SDK refuses a whole reply for one part that breaks the specification, so parts are mended before."""

from collections.abc import Awaitable, Callable
from typing import Any

_EMPTY = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}  # what the newest protocol requires


class Mender:
    """A middleware of the SDK's client."""

    def __init__(self) -> None:
        self.listed: list[str] = []  # the name of every tool that was seen, usable or not

    async def __call__(self, message: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
        reply, version = await call_next(message), message.context.protocol_version
        if message.method == "tools/list" and isinstance(reply.get("tools"), list):
            tools = [tool for tool in reply["tools"] if isinstance(tool, dict)]
            self.listed += [str(tool.get("name")) for tool in tools]
            return reply | {"tools": [mended for tool in tools if (mended := _tool(tool, version))]}
        if message.method == "tools/call" and reply.get("resultType", "complete") == "complete":
            blocks = reply.get("content") or []
            if isinstance(blocks, list):
                return reply | {"content": [_block(block, version) for block in blocks]}
        return reply


def _tool(tool: dict[str, Any], version: str) -> dict[str, Any] | None:
    def is_valid(candidate: dict[str, Any]) -> bool:
        return _is_valid("tools/list", version, {"tools": [candidate]})

    if is_valid(tool):
        return tool
    schema = tool.get("inputSchema") or {}
    if not isinstance(schema, dict):
        return None
    schema = {key: value for key, value in schema.items() if value is not None}
    if schema.get("properties") == []:  # how PHP writes an empty object
        schema["properties"] = {}
    kinds = schema.get("type", "object")
    if "object" in (kinds if isinstance(kinds, list) else [kinds]):  # arguments are an object in any case
        schema["type"] = "object"
    core = {"name": tool.get("name"), "inputSchema": schema}
    if not is_valid(core):
        return None
    return {key: value for key, value in tool.items() if is_valid({key: value} | core)} | core


def _block(block: Any, version: str) -> Any:
    if _is_valid("tools/call", version, {"content": [block]}):
        return block
    text = block.get("text") if isinstance(block, dict) else block
    return {"type": "text", "text": text if isinstance(text, str) else "[unreadable part left out]"}


def _is_valid(method: str, version: str, reply: dict[str, Any]) -> bool:
    from mcp_types.methods import parse_server_result

    try:
        parse_server_result(method, version, _EMPTY | reply)
    except ValueError:
        return False
    return True
