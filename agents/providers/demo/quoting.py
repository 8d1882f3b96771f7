"""The demo's answer from knowledge: the best passage, word for word, with its number."""

import re
from typing import Any

from agents.providers.shapes import as_dict

TOOL = "search_knowledge"
NOTHING = "I found nothing about that in the documents."
# As an agent that searches before every answer is sent them.
_SEARCHED = "\n\nThe business's documents were searched for this message.\n\n"
_FIRST = re.compile(r"\[(\d+)\] (.*?)\n(.*?)\n\n(?:\[\d+\] |Answer from these)", re.DOTALL)


def from_result(result: dict[str, Any]) -> str | None:
    for best in as_dict(result.get("result")).get("passages", ()):
        return _quote(best["number"], best.get("title", ""), best["text"])
    return None


def split_off(message: str) -> tuple[str, str | None]:
    """The user's own words, and the answer from the passages that follow them, if a search was made."""
    question, searched, passages = message.partition(_SEARCHED)
    best = _FIRST.match(passages)
    return question, _quote(*best.groups()) if best else NOTHING if searched else None


def _quote(number: Any, title: str, text: str) -> str:
    quoted = "\n".join(f"> {line}" for line in text.splitlines())
    return f"This is what “{title}” says [{number}]:\n\n{quoted}"
