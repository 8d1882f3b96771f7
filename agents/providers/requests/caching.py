"""Cache marks, without which Claude charges in full for input that it has just read."""

import re
from collections.abc import Mapping
from typing import Any

from agents.providers.kinds import KINDS
from agents.providers.messages import Message
from agents.providers.shapes import as_dict


def cache_mark(kind: str, model: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The mark that a preset's requests carry. Empty if they carry none."""
    pattern = KINDS[kind].cache_marks_for if kind in KINDS else ""
    if not (pattern and re.search(pattern, model.lower())):
        return {}
    given = as_dict(parameters.get("cache_control", {"type": "ephemeral"}))
    return given and {"type": "ephemeral", **given}


def place_marks(messages: list[Message], mark: dict[str, Any], *, has_tools: bool, must_answer: bool) -> None:
    """Writing to the cache costs extra, so only what is likely to be sent again is marked."""
    places = [0] if messages[0]["role"] == "system" else []  # with the tools, which come before it
    replies = [place for place, message in enumerate(messages) if message["role"] == "assistant"]
    # The last turn changes `tool_choice`, and the messages that are cached under another are not read.
    if (has_tools or replies) and not must_answer:
        # A mark looks only twenty blocks back, so the end of the previous request gets its own.
        places += [*(place - 1 for place in replies[-1:]), -1]
    for place in places:
        messages[place]["cache_mark"] = mark
