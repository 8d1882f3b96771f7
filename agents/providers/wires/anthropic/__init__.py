"""Messages, Anthropic's own format: the only one in which it caches a prompt and takes thinking back."""

from contextlib import AbstractContextManager, closing
from typing import TYPE_CHECKING, Any

from agents.providers.wires import Outline
from agents.providers.wires.anthropic.reply import MessagesReader as Reader
from agents.providers.wires.anthropic.request import write
from tools.plumbing import jsontext

if TYPE_CHECKING:
    from openai import OpenAI

__all__ = ["PATH", "Reader", "outline", "send", "write"]

PATH = "messages"


def send(client: "OpenAI", body: dict[str, Any], headers: Any, timeout: Any) -> AbstractContextManager[Any]:
    import httpx2  # slow to import, and most commands call no model

    options: Any = {"headers": headers, "timeout": timeout}
    return closing(client.post(PATH, body=body, options=options, cast_to=httpx2.Response, stream=True))


def outline(body: dict[str, Any]) -> Outline:
    system = [{"role": "system", "content": body["system"]}] if "system" in body else []
    messages = [shown for message in (*system, *body["messages"]) for shown in _outlined(message)]
    return Outline(messages, [tool["name"] for tool in body.get("tools", ())])


def _outlined(message: dict[str, Any]) -> list[dict[str, Any]]:
    results, said, thoughts, calls = [], [], [], []
    for block in message["content"]:
        match block["type"]:
            case "tool_result":
                results.append({"role": "tool", "content": block["content"]})
            case "tool_use":
                calls.append({"name": block["name"], "arguments": jsontext.dumps(block["input"])})
            case "thinking" | "redacted_thinking":
                thoughts.append(block.get("thinking") or "…")
            case _:
                said.append(block["text"] if "text" in block else jsontext.dumps(block))
    words = {"content": "\n\n".join(said), "reasoning": "\n\n".join(thoughts)}
    return results or [{"role": message["role"], **words, "tool_calls": calls}]
