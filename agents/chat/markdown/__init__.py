"""A model's Markdown as HTML that runs nothing, loads nothing and loses no character that matters."""

from collections import deque
from html import escape
from io import StringIO

import nh3

from agents.chat.markdown import maths
from agents.chat.markdown.allowance import TooCostly, allowance_for
from agents.chat.markdown.direction import DIRECTED, direction_of
from agents.chat.markdown.parser import parser

__all__ = ["TooCostly", "formatted", "plain", "render", "split_settled"]

_cleaner = nh3.Cleaner(
    tags=DIRECTED
    | maths.TAGS
    | {"a", "br", "code", "em", "hr", "li", "pre", "s", "span", "strong"}
    | {"tbody", "td", "th", "thead", "tr"},
    attributes={"*": {"class", "dir"}, "a": {"href"}, "ol": {"start"}, "pre": {"data-language"}}
    | dict.fromkeys(maths.TAGS, maths.ATTRIBUTES),
    url_schemes={"http", "https", "mailto", "tel"},
    link_rel="noopener noreferrer nofollow",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)
_given_up: deque[int] = deque(maxlen=1000)  # so that opening a conversation again does not try again


def render(text: str) -> str:
    """Text that would cost too much to format is shown as it was written."""
    if hash(text) not in _given_up:
        try:
            return formatted(text)
        except TooCostly:
            _given_up.append(hash(text))
    return plain(text)


def formatted(text: str) -> str:
    """Raises `TooCostly`."""
    with allowance_for(text) as env:
        return _cleaner.clean(parser.render(text, env))


def plain(text: str) -> str:
    return f'<p class="plain" dir="{direction_of(text[:1000])}">{escape(text)}</p>\n'


def split_settled(text: str) -> tuple[str, str]:
    """The leading blocks that no further text can change, and the rest. Raises `TooCostly`."""
    whole_lines = text[: text.rfind("\n") + 1]  # half a line may yet turn out to continue a list
    lines = list(StringIO(whole_lines, newline=""))  # broken where the parser breaks them
    with allowance_for(text) as env:
        blocks = parser.blocks(whole_lines, env)
    starts = [token.map[0] for token in blocks if token.level == 0 and token.map]
    # Only an empty line is a safe border, since a formula's end can claim the lines above it.
    border = max((line for line in starts[1:] if not lines[line - 1].strip(" \t\r\n")), default=0)
    settled = "".join(lines[:border])
    return settled, text[len(settled) :]
