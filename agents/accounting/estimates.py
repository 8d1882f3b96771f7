"""How many tokens a text has, before a server has counted them."""

from collections.abc import Iterable

from agents.providers import Message

IMAGE_TOKENS = 1000


def text_tokens(text: str) -> int:
    """An estimate that needs no tokenizer. Counting bytes keeps it fair to other scripts than Latin."""
    return -(-len(text.encode()) // 4)


def tokens(messages: Iterable[Message]) -> int:
    return sum(
        4
        + text_tokens(message["content"])
        + IMAGE_TOKENS * len(message.get("images", ()))
        + sum(8 + text_tokens(call["name"] + call["arguments"]) for call in message.get("tool_calls", ()))
        for message in messages
    )
