"""What the model is given of an MCP tool's result."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tools.contract import ToolError
from tools.plumbing import jsontext
from tools.sources.remote import Credentials

if TYPE_CHECKING:
    from mcp.types import CallToolResult


def payload(result: CallToolResult, credentials: Credentials) -> dict[str, Any]:
    """Raises `ToolError` for a result that is an error."""
    texts, data = list(map(_text, result.content)), jsontext.plain(result.structured_content)
    if data is not None:
        copies = _copies(data)
        texts = [text for text in texts if text.strip() and _as_json(text).isdisjoint(copies)]
    text, data = credentials.hide(jsontext.clean_text("\n".join(texts))), credentials.hide(data)
    if result.is_error:
        details = "" if data is None else jsontext.dumps(data)
        raise ToolError(credentials.quote(f"{text} {details}") or "The server reported an error.")
    if data is None:
        return {"status": "success", "result": text}
    # The text comes first, so that it stays when a long result is cut.
    return {"status": "success", **({"text": text} if text else {}), "result": data}


def _text(block: Any) -> str:
    """The model cannot be handed images or files as a tool result."""
    match block.type:
        case "text":
            return str(block.text)
        case "resource_link":
            return " ".join(filter(None, [block.title or block.name, block.uri, block.description]))
        case "resource":
            return str(getattr(block.resource, "text", f"[file left out: {block.resource.uri}]"))
    return f"[{block.type} left out]"


def _copies(data: Any) -> set[str]:
    """Servers repeat the data as text for older clients. The SDK wraps a plain value, and splits a list."""
    values = [data]
    if isinstance(data, dict) and list(data) == ["result"]:
        values.append(data["result"])
    if isinstance(values[-1], list):
        values += values[-1]
    return set(map(jsontext.digest, values))


def _as_json(text: str) -> set[str]:
    try:
        return {jsontext.digest(text), jsontext.digest(jsontext.parse(text))}
    except ValueError:
        return {jsontext.digest(jsontext.clean_text(text))}
