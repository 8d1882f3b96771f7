"""Signed thinking, which Claude takes back only after exactly the prompt that it first followed.

After any other it refuses the whole request. Prompts do change: old turns leave the window, tools are loaded,
staff edit an agent. So a reply keeps a digest of its prompt, and its thinking goes back while that matches.
"""

import hashlib
import json
from typing import Any

from agents.providers.messages import Message
from agents.providers.shapes import as_dicts
from tools.plumbing import jsontext

Block = dict[str, Any]

THINKING = ("thinking", "redacted_thinking")


class Prefix:
    """A digest of the start of a request, which grows message by message."""

    def __init__(self, system: list[Block], tools: list[dict[str, Any]]) -> None:
        self._hash = hashlib.sha256()
        self._add([_essence(system), json.loads(jsontext.dumps(tools))])  # with numbers as they are sent

    def add(self, message: dict[str, Any]) -> None:
        self._add([message["role"], _essence(message["content"])])

    def _add(self, value: Any) -> None:
        self._hash.update(jsontext.dumps(value).encode())

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()[:32]


def _essence(blocks: list[Block]) -> list[Block]:
    """Marks may move. The log rebuilds a request without the bytes of its images, which never change."""
    return [{key: block[key] for key in block if key not in ("cache_control", "source")} for block in blocks]


def to_keep(blocks: list[Block], body: dict[str, Any]) -> dict[str, Any]:
    """What a message must remember of the reply to `body`. Nothing, unless Claude signed a thought."""
    kept = [
        {"type": "tool_use"} if block["type"] == "tool_use" else block  # calls are kept once, in the message
        for block in blocks
        if block["type"] == "tool_use" or block.get("text", "").strip() or _is_signed(block)
    ]
    while kept and kept[-1]["type"] in THINKING:  # refused at the end of a message
        kept.pop()
    thoughts = [block.get("thinking", "") for block in kept if block["type"] in THINKING]
    if not thoughts or any(jsontext.clean_text(thought) != thought for thought in thoughts):
        return {}
    prefix = Prefix(body.get("system", []), body.get("tools", []))
    for message in body["messages"]:
        prefix.add(message)
    return {"blocks": kept, "after": prefix.digest}


def _is_signed(block: Block) -> bool:
    return bool(block.get("signature") or block.get("data"))


def replay(message: Message, calls: list[Block], prefix: Prefix) -> list[Block]:
    """The blocks as they came, unless the message or anything before it has since been changed."""
    native = message.get("native", {})
    blocks = as_dicts(native.get("blocks"))
    if native.get("after") != prefix.digest or sum(b["type"] == "tool_use" for b in blocks) != len(calls):
        return []
    said = "".join(block.get("text", "") for block in blocks)
    if "".join(said.split()) != "".join(message["content"].split()):
        return []
    made = iter(calls)
    return [next(made) if block["type"] == "tool_use" else dict(block) for block in blocks]
