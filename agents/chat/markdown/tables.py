"""Tables as models write them, and the classes that lay them out."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, table
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline

from agents.chat.markdown.lines import line_at

SHORT_CELL_CHARS = 20
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)


def install(parser: MarkdownIt) -> None:
    parser.block.ruler.at("table", _table, {"alt": ["paragraph", "reference"]})
    parser.inline.ruler.before("autolink", "br", _break)
    parser.core.ruler.push("cells", _classify_cells)


def _table(state: StateBlock, start: int, limit: int, silent: bool) -> bool:
    """Cells beyond the heading's last would be dropped. They join the last one."""
    first = len(state.tokens)
    if not table(state, start, limit, silent):
        return False
    row = []
    for token in state.tokens[first:]:
        if token.type == "inline":
            row.append(token)
        elif token.type == "tr_close" and row[-1].map:
            cells = escapedSplit(line_at(state, row[-1].map[0]).removeprefix("|"))[len(row) - 1 :]
            if "".join(cells[1:]).strip():
                row[-1].content = "|".join(cells if cells[-1] else cells[:-1]).strip()
            row = []
    return True


def _break(state: StateInline, silent: bool) -> bool:
    """A cell has no other way to hold two lines."""
    found = _BREAK.match(state.src, state.pos, state.posMax)
    if found and not silent:
        state.push("written_break", "br", 0).content = found[0]
    state.pos = found.end() if found else state.pos
    return bool(found)


def _classify_cells(state: StateCore) -> None:
    for opening, inline in zip(state.tokens, state.tokens[1:], strict=False):
        is_cell = opening.type in ("td_open", "th_open")
        for child in inline.children or ():
            if child.type == "written_break":
                child.type = "hardbreak" if is_cell else "text"
        if style := opening.attrs.pop("style", None):  # the page's policy forbids style attributes
            opening.attrJoin("class", str(style).replace("text-align:", "align-"))
        if is_cell and sum(len(child.content) for child in inline.children or ()) > SHORT_CELL_CHARS:
            opening.attrJoin("class", "long")
