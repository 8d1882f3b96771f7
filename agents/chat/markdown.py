"""A model's Markdown as HTML that runs nothing and loads nothing."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from io import StringIO
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

MAX_HIGHLIGHTED_CHARS = 30_000
ADDRESS = re.compile(r"(https?://(?:[^\s<>\"()]|\([^\s<>\"()]*\))+(?<![.,;:!?'*]))")
DIRECTED = {"p", "ul", "ol", "blockquote", "table", "h1", "h2", "h3", "h4", "h5", "h6"}

_cleaner = nh3.Cleaner(
    tags=DIRECTED
    | {"a", "br", "code", "em", "hr", "li", "pre", "s", "span", "strong"}
    | {"tbody", "td", "th", "thead", "tr"},
    attributes={"*": {"class", "dir"}, "a": {"href"}, "ol": {"start"}, "pre": {"data-language"}},
    url_schemes={"http", "https", "mailto", "tel"},
    link_rel="noopener noreferrer nofollow",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


def render(text: str) -> str:
    return _cleaner.clean(_parser.render(text))


def split_settled(text: str) -> tuple[str, str]:
    """The leading blocks that no further text can change, and the rest."""
    whole_lines = text[: text.rfind("\n") + 1]  # half a line may yet turn out to continue a list
    lines = list(StringIO(whole_lines, newline=""))  # broken where the parser breaks them
    starts = [token.map[0] for token in _parser.parse(whole_lines) if token.level == 0 and token.map]
    settled = "".join(lines[: starts[-1]]) if len(starts) > 1 else ""
    return settled, text[len(settled) :]


def _adapt(state: StateCore) -> None:
    for token in state.tokens:
        # A browser finds no direction for a list or quotation whose children each have their own.
        if token.nesting == 1 and token.level == 0 and token.tag in DIRECTED:
            token.attrSet("dir", "auto")
        if style := token.attrs.pop("style", None):  # the page's policy forbids style attributes
            token.attrSet("class", str(style).replace("text-align:", "align-"))
        if token.children:
            token.children = list(_with_links(token.children))


def _with_links(tokens: Sequence[Token]) -> Iterator[Token]:
    """Bare addresses become links. So do images: loading one would send its address, and data in it, out."""
    depth = 0
    for token in tokens:
        depth += {"link_open": 1, "link_close": -1}.get(token.type, 0)
        if token.type == "image":
            address = str(token.attrs["src"])
            label = token.content or address
            yield from [_text(label)] if depth else _link(address, label)
        elif token.type == "text" and not depth:
            for index, piece in enumerate(ADDRESS.split(token.content)):
                yield from _link(piece, piece) if index % 2 else [_text(piece)]
        else:
            yield token


def _text(content: str) -> Token:
    return Token("text", "", 0, content=content)


def _link(address: str, label: str) -> list[Token]:
    return [Token("link_open", "a", 1, attrs={"href": address}), _text(label), Token("link_close", "a", -1)]


def _code_block(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    code, language = tokens[index].content, [*tokens[index].info.split(), ""][0][:30]
    return f'<pre data-language="{escape(language)}"><code>{_highlighted(code, language)}</code></pre>\n'


def _highlighted(code: str, language: str) -> str:
    if not language or len(code) > MAX_HIGHLIGHTED_CHARS:
        return escape(code)
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return escape(code)
    return highlight(code, lexer, HtmlFormatter(nowrap=True, classprefix="tok-"))


_parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
_parser.core.ruler.push("steward", _adapt)
_parser.add_render_rule("fence", _code_block)
_parser.add_render_rule("code_block", _code_block)
