r"""LaTeX between `\( \)`, `\[ \]` or `$$` as MathML. A single `$` is always money."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from math_core import LatexError, LatexToMathML

from agents.chat.markdown.lines import add_paragraph, line_at

MAX_CHARS = 4000
MAX_COMMANDS = 500  # The converter recurses, and would take the process with it if its stack ran out.

TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mfrac", "msqrt", "mroot", "mstyle", "mpadded"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mmultiscripts", "mprescripts"),
    *("mtable", "mtr", "mtd", "menclose", "mphantom"),
}
ATTRIBUTES = {
    *("display", "displaystyle", "scriptlevel", "mathvariant", "linethickness", "notation", "width"),
    *("accent", "accentunder", "form", "largeop", "movablelimits", "stretchy", "symmetric"),
    *("lspace", "rspace", "minsize", "maxsize"),
}

_CLOSERS = {r"\(": r"\)", r"\[": r"\]", "$$": "$$"}
_MARKS = re.compile(r"`[^`]*`|\\.|\$+")
_NOTATION = re.compile(r"\\[A-Za-z]|[\^_]")
_SUM = re.compile(r"[\w)]\s?[-+*/<>=]\s?[-\w(]|^ ?[A-Za-z] ?$")
_WORD = re.compile(r"[^\W\d]{3}")
_COMMAND = re.compile(r"[\\{^_]")
# Macros can multiply a formula, and references have nothing to point to.
_REFUSED = re.compile(r"\\[A-Za-z]*(?:def|command|environment|Declare)|\\(?:let|ref|eqref)\b")
_MENDS = [
    # A bare % would hide the rest of its line, and the converter eats the space after an escaped one.
    (re.compile(r"(\\\\)|\\?([%$#])|\\(&)"), lambda m: m[1] or f"\\{m[2] or m[3]}{{}}"),
    # Each formula would number its equations from 1.
    (re.compile(r"(\\(?:begin|end)\{(?:align|equation|gather|multline))\}"), r"\1*}"),
    (re.compile(r"(?<=\d)\{,\}(?=\d)|(?<=\d),(?=\d{3}(?!\d))"), r"\\mathord{,}"),
]
_ENVIRONMENT = re.compile(r"\\begin\{(?:align|equation|gather|multline)\*")
_STYLE = re.compile(r'(<m\w+[^<>]*?) style="([^"]*)"')
_CLASSES = {
    "text-align: left": "align-left",
    "text-align: right": "align-right",
    "padding-left: 0": "flush-left",
    "padding-right: 0": "flush-right",
    "width: 50%": "margin",
    **{f"border-{side}": f"rule-{side}" for side in ("left", "right", "top", "bottom")},
}

_converter = LatexToMathML(fancy_error=False, allow_unreliable_rendering=True)


def install(parser: MarkdownIt) -> None:
    parser.block.ruler.before("sum", "maths", _lines_of_formula, {"alt": ["paragraph"]})
    parser.inline.ruler.before("escape", "maths", _formula)
    parser.add_render_rule("maths", _html)


def _lines_of_formula(state: StateBlock, start: int, limit: int, silent: bool) -> bool:
    """Keeps the lines of a formula together, so that `=` makes no heading of one and `+` no bullet."""
    line = line_at(state, start)
    opener = _left_open(line)
    if not opener or state.is_code_block(start) or re.match(r"(?:[-+*]|#+|\d+[.)])\s", line):
        return False
    end, size = start + 1, 0
    while end < limit and not state.isEmpty(end) and size <= MAX_CHARS:
        state.env["allowance"].spend()
        following = line_at(state, end)
        end, size = end + 1, size + len(following)
        if opener := _left_open(following, opener):
            continue
        if not ("\\" in line or line.startswith("$$") or following.startswith("$$")):
            return False  # prices that are rated with $$
        break
    else:
        if line != opener:  # An opener on a line of its own is a formula that is still arriving.
            return False
    if not silent:
        add_paragraph(state, start, end)
    return True


def _left_open(line: str, opener: str = "") -> str:
    for mark in _MARKS.findall(line):
        if opener:
            opener = "" if mark == _CLOSERS[opener] else opener
        elif mark in _CLOSERS:
            opener = mark
    return opener


def _formula(state: StateInline, silent: bool) -> bool:
    text, start = state.src, state.pos
    opener = text[start : start + 2]
    if opener not in _CLOSERS:
        return False
    close = text.find(_CLOSERS[opener], start + 2, min(state.posMax, start + 2 * MAX_CHARS))
    state.env["allowance"].spend(5)
    if close < 0:
        return False
    source, end = text[start + 2 : close], close + 2
    before, after = text[start - 1 : start], text[end : end + 1]
    if not source.strip() or (opener == "$$" and ("$" in (before, source[0], after) or after.isdigit())):
        return False
    # In a sentence, `\[1\]` is a footnote and `$$` a rating of prices.
    alone = (before in ("", "\n") or source.rstrip(" ").endswith("\n")) and after in ("", "\n")
    is_sum = _SUM.search(source) and not _WORD.search(source)
    if not (opener == r"\(" or (alone and not source.isdigit()) or is_sum or _NOTATION.search(source)):
        return False
    if not silent:
        token = state.push("maths", "math", 0)
        token.content, token.markup = source, opener
        token.meta["block"] = opener == r"\[" or (opener == "$$" and (alone or "\n" in source))
    state.pos = end + (after == "\n" and not silent and token.meta["block"])
    return True


def _html(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    token = tokens[index]
    env["allowance"].spend(len(token.content) // 2)
    html = _typeset(token.content, token.meta["block"])
    if not html:
        html = f"<code>{escape(token.markup + token.content + _CLOSERS[token.markup])}</code>"
    return f'<span class="formula{" block" * token.meta["block"]}" dir="ltr">{html}</span>'


def _typeset(source: str, block: bool) -> str:
    """Empty if it cannot be done."""
    if len(source) > MAX_CHARS or len(_COMMAND.findall(source)) > MAX_COMMANDS or _REFUSED.search(source):
        return ""
    for pattern, replacement in _MENDS:
        source = pattern.sub(replacement, source)  # type: ignore[call-overload]
    # Outside an environment a line break is ignored, which would join the figures on both sides of it.
    if (r"\\" in source or r"\newline" in source or r"\tag" in source) and not _ENVIRONMENT.search(source):
        lines = "gather*" if r"\tag" in source else "gathered"
        source = rf"\begin{{{lines}}}{source}\end{{{lines}}}".replace(r"\newline", r"\\")
    try:
        html = _converter.convert_with_local_state(source, displaystyle=block)
    except LatexError:
        return ""
    return _STYLE.sub(_as_classes, html)


def _as_classes(found: re.Match[str]) -> str:
    """The page's policy forbids style attributes."""
    classes = " ".join(name for style, name in _CLASSES.items() if style in found[2])
    return f'{found[1]} class="{classes}"' if classes else found[1]
