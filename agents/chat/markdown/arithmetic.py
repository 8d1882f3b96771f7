"""Sums whose signs Markdown would take for bullets, underlines or links. For `*`, see `emphasis`."""

from urllib.parse import unquote

import regex
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

from agents.chat.markdown.lines import add_paragraph, line_at

_ONLY_FIGURES = regex.compile(r"[\d\p{Sc}\p{Sm} \t.,%^*/()\[\]_-]+")
_ENDS_IN_FIGURE = regex.compile(r"[\d)%\p{Sc}]")
_NUMBERED = regex.compile(r"\d+[.)](?:\s|$)|\|")
_SIGNED = regex.compile(r"[-+*=>](?:\s|$)|[-=_]+$")
_OPENS_WITH_PLUS = regex.compile(r"\+ +[(\p{Sc}]*\d")
_FACTOR = regex.compile(r"(?!/)[\d\p{Sc} .,%^*/()+×÷−-]*\d[%\p{Sc})]*")


def install(parser: MarkdownIt) -> None:
    parser.block.ruler.before("list", "sum", _sum, {"alt": ["paragraph"]})


def is_factor(address: str) -> bool:
    """As in `[1+2](3+4)`, which is no link."""
    return len(address) < 500 and bool(_FACTOR.fullmatch(unquote(address)))


def _sum(state: StateBlock, start: int, limit: int, silent: bool) -> bool:
    """A line that ends in a figure, and under it lines such as `- 20`, `----` and `=`."""
    first = line_at(state, start)
    if state.is_code_block(start) or _NUMBERED.match(first):
        return False
    if not _OPENS_WITH_PLUS.match(first):
        if _SIGNED.match(first) or not _ENDS_IN_FIGURE.match(first[-1:]):
            return False
        if not ("=" in first or _ONLY_FIGURES.fullmatch(first)) or first.startswith("#"):
            return False
        if not (_continues(state, start + 1, limit) and _SIGNED.match(line_at(state, start + 1))):
            return False
    if not silent:
        end = start + 1
        while _continues(state, end, limit):
            end += 1
        add_paragraph(state, start, end)
    return True


def _continues(state: StateBlock, number: int, limit: int) -> bool:
    if number >= limit or state.sCount[number] < state.blkIndent:
        return False
    line = line_at(state, number)
    return bool(_OPENS_WITH_PLUS.match(line) or (_ONLY_FIGURES.fullmatch(line) and not _NUMBERED.match(line)))
