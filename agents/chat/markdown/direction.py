"""Which way each block runs. A browser goes by the first letter, which is often that of a brand's name."""

import regex
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

DIRECTED = {"p", "ul", "ol", "blockquote", "table", "h1", "h2", "h3", "h4", "h5", "h6"}

_RIGHT_TO_LEFT = regex.compile(r"[\p{bc=R}\p{bc=AL}]")
_LETTER = regex.compile(r"\p{L}")
_NAME = regex.compile(r"[\p{Lu}\d@/]")


def install(parser: MarkdownIt) -> None:
    parser.core.ruler.push("direction", _direct_blocks)


def direction_of(text: str) -> str:
    """That of most words. Names, codes and addresses say little about the sentence, so they count less."""
    if text.isascii() or not _RIGHT_TO_LEFT.search(text):
        return "auto"
    lead = 0
    for word in text.split():
        if _RIGHT_TO_LEFT.search(word):
            lead += 3
        elif _LETTER.search(word):
            lead -= 1 if _NAME.search(word) else 3
    return "rtl" if lead > 0 else "ltr"


def _direct_blocks(state: StateCore) -> None:
    """Only the outermost, so that a list's bullets and a table's columns stay on one side."""
    blocks: list[tuple[Token, list[str]]] = []
    for token in state.tokens:
        if token.nesting == 1 and token.level == 0:
            blocks.append((token, []))
        elif token.children:
            blocks[-1][1].extend(child.content for child in token.children if child.type == "text")
    for block, texts in blocks:
        block.attrSet("dir", direction_of(" ".join(texts)))
