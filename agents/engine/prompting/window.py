"""Fitting messages into a model's context window."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from agents.accounting.estimates import tokens
from agents.errors import RunFailed
from agents.providers import Message

CUT_NOTICE = " [The rest of this result was cut to fit the context window.]"


def history_start(end: int, room: int) -> int:
    """The token offset from which a conversation of `end` tokens is sent.

    It moves in strides and not with every turn, so that the start of the prompt stays the same for a
    while and the provider's cache keeps hitting.
    """
    if end <= room:
        return 0
    stride = 1 << max(0, (max(room, 0) // 4).bit_length() - 1)
    return -(-(end - room) // stride) * stride


def fit(messages: Sequence[Message], question: int, room: int, target: int) -> list[Message]:
    """Leave out the oldest groups until `target` is met. The question and the newest group always stay."""
    if tokens(messages) <= target:
        return list(messages)
    if tokens([messages[question]]) > room:
        raise _too_long(messages[question], room)
    earlier, later = _groups(messages[:question], "user"), _groups(messages[question + 1 :], "assistant")
    total = tokens(messages)
    while total > target and (earlier or len(later) > 1):
        total -= tokens((earlier or later).pop(0))
    kept = [message for group in (*earlier, [messages[question]], *later) for message in group]
    return _cut_results(kept, target) if total > target else kept


def _groups(messages: Sequence[Message], opener: str) -> list[list[Message]]:
    groups: list[list[Message]] = []
    for message in messages:
        if message["role"] == opener or not groups:
            groups.append([])
        groups[-1].append(message)
    return groups


def _cut_results(messages: list[Message], target: int) -> list[Message]:
    results = sum(message["role"] == "tool" for message in messages)
    spare = target - tokens(message for message in messages if message["role"] != "tool")
    limit = max(200, 4 * spare // max(results, 1) - 100)  # bytes for each
    return [
        {**message, "content": message["content"].encode()[:limit].decode(errors="ignore") + CUT_NOTICE}
        if message["role"] == "tool" and len(message["content"].encode()) > limit
        else message
        for message in messages
    ]


def _too_long(question: Message, room: int) -> RunFailed:
    sizes = {"size": tokens([question]), "room": max(room, 0)}
    if question.get("attachments"):
        text = _(
            "The attached files are too long for this model's context window: about %(size)d tokens, with "
            "room for %(room)d. Send a shorter part, or use a model with a larger window."
        )
    else:
        text = _(
            "The message is too long for this model's context window: about %(size)d tokens, with room for "
            "%(room)d. Shorten it, or use a model with a larger window."
        )
    return RunFailed("context_overflow", text % sizes)
