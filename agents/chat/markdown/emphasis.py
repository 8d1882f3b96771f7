"""Where CommonMark's rules for emphasis misread sums, and scripts that put no space between words."""

import regex
from markdown_it.rules_inline.state_inline import Scanned

_UNSPACED = regex.compile(
    r"[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\p{Thai}\p{Lao}\p{Khmer}\uff00-\uffef]"
)
_OPENING = regex.compile(r"[\p{Ps}\p{Pi}]")
_CLOSING = regex.compile(r"[\p{Pe}\p{Pf}，。：；、！？]")
_NUMBER = r"[-+−(\[\p{Sc}.]{0,6}\p{N}"
_END_OF_NUMBER = r"[\p{N})\]%\p{Sc}]"
_OPERATOR = regex.compile(
    rf"""
      (?<={_END_OF_NUMBER}|[A-Za-z]) \*\*? {_NUMBER}            # 2*3, (1+2)*-3, x**2
    | (?<={_END_OF_NUMBER}|[A-Za-z]) \* [-(\[]{{0,6}}[A-Za-z]   # 2*x, price*count
    | (?<=[\p{{N}})]) \* \p{{L}} | (?<=\p{{L}}) \* {_NUMBER}         # the same in any script
    | (?<={_END_OF_NUMBER}[ ]) \* {_NUMBER}                     # 2 *3
    """,
    regex.VERBOSE,
)


def judge(text: str, start: int, usual: Scanned) -> Scanned:
    """Whether the marks at `start` can open and close emphasis, given CommonMark's `usual` answer."""
    if text[start] == "_":
        return usual
    end = start + usual.length
    before, after = text[start - 1 : start] or " ", text[end : end + 1] or " "
    if _OPERATOR.match(text, start) or (before.isdigit() and after.isdigit()):
        return Scanned(False, False, usual.length)
    if _UNSPACED.search(before + after):
        # CommonMark wants a space beside punctuation, which `**注意。**退款` cannot give.
        opens = usual.can_open or not (after.isspace() or _CLOSING.match(after))
        closes = usual.can_close or not (before.isspace() or _OPENING.match(before))
        return Scanned(opens, closes, usual.length)
    return usual
