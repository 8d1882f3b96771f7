"""Whether a call's arguments say nothing but what the user wrote, so that they cannot carry a secret out."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from agents.models import Message, Run
from tools.schema import Schema, walk

# Punctuation ends a word only where a space follows, so "bank.co" does not stand in "bank.co.uk".
# Chinese and Japanese punctuation has no space beside it, and a Markdown link has none before its address.
_GAP = r"\s、。，：；！？（）「」"
_BEFORE = rf"""(?:^|(?<=[{_GAP}])|(?<=\]\())[(\[<"'`*“„‘«]{{0,4}}"""
_AFTER = rf"""(?=[)\]>"'`*“”’».,;:!?]{{0,6}}(?:[{_GAP}]|\Z))"""


def own_messages(root: Run) -> list[str]:
    """What the user typed, up to this run's message. None of it changes while the run is under way.

    A child's message is never among them, since a model or code wrote it. Nor are files and `data`.
    """
    untrusted = root.input.get("untrusted")
    texts = [] if untrusted == "message" else [root.message]
    if not untrusted:
        texts += [each["content"] for each in root.input.get("history", ()) if each["role"] == "user"]
    if place := root.input.get("place"):
        earlier = Message.objects.filter(conversation=root.conversation_id, offset__lt=place["offset"])
        texts += earlier.filter(role="user", internal=False, untrusted=False).values_list(
            "content", flat=True
        )
    return texts


def stand_in(arguments: dict[str, Any], schema: Schema, messages: Sequence[str]) -> bool:
    """Each text must stand there as whole words, and as often as the call uses it.

    Otherwise a model could pick a part of an address, or spell a secret from letters or from "0" and "1".
    """
    declared = {name for part in walk(schema) for name in part.get("properties", ())}
    used = Counter(filter(None, _texts(arguments, declared)))
    return all(_occurrences(text, messages) >= count for text, count in used.items())


def _texts(value: Any, declared: set[str]) -> Iterator[str]:
    """Keys count too, except those that the tool's author chose."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from (key for key in value if key not in declared)
        yield from _texts(list(value.values()), declared)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, declared)


def _occurrences(text: str, messages: Sequence[str]) -> int:
    if text != text.strip():
        return 0
    pattern = _BEFORE + re.escape(text) + _AFTER
    return sum(len(re.findall(pattern, message)) for message in messages if text in message)
