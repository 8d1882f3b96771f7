"""Bare addresses become links. So do images: loading one would send its address, and data in it, out."""

from collections.abc import Iterator, Sequence

import regex
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from agents.chat.markdown.allowance import Allowance

# Beyond ASCII, only what words are made of, and the dashes and dots that stand inside Wikipedia's titles.
_LETTER = r"""(?:[!#-'*-;=?-~]|[\p{L}\p{M}\p{N}\u200c–·・])"""
# Chinese and Japanese go on without a space, and no host or extension turns into them in mid-word.
_RUNS_ON = r"(?<=\.[A-Za-z]{2,12}|:[0-9]{2,5})[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]"
ADDRESS = regex.compile(
    rf"(https?://(?:(?!{_RUNS_ON}){_LETTER}|\({_LETTER}*+\)){{1,8000}}(?<![.,;:!?'*–·・]))"
)
CHARS_PER_STEP = 20


def install(parser: MarkdownIt) -> None:
    parser.core.ruler.push("links", _add_links)


def _add_links(state: StateCore) -> None:
    for token in state.tokens:
        if token.children:
            token.children = list(_with_links(token.children, state.env["allowance"]))


def _with_links(tokens: Sequence[Token], allowance: Allowance) -> Iterator[Token]:
    depth = 0
    for token in tokens:
        depth += {"link_open": 1, "link_close": -1}.get(token.type, 0)
        # One long definition may be referred to thousands of times.
        allowance.spend(sum(len(str(value)) for value in token.attrs.values()) // CHARS_PER_STEP)
        if token.type == "image":
            address = str(token.attrs["src"])
            label = token.content or address
            yield from [_text(label)] if depth else _link(address, label)
        elif token.type == "text" and not depth and "://" in token.content:
            for index, piece in enumerate(ADDRESS.split(token.content, concurrent=False)):
                yield from _link(piece, piece) if index % 2 else [_text(piece)]
        else:
            yield token


def _text(content: str) -> Token:
    return Token("text", "", 0, content=content)


def _link(address: str, label: str) -> list[Token]:
    return [Token("link_open", "a", 1, attrs={"href": address}), _text(label), Token("link_close", "a", -1)]
