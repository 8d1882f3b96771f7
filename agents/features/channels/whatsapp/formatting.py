"""WhatsApp's marks. It has no way to escape one, but reads none inside code."""

import re
from collections.abc import Sequence

from agents.features.channels.contract import Span

MARKS = {"bold": "*", "italic": "_", "struck": "~"}
GRAVE = "ˋ"  # looks like the backtick, which would end the code
# An address is matched only to be passed over, since a backtick in it would break the link.
_WOULD_BE_READ = re.compile(r"https?://\S+|(?<![^\W_])([*_~])(?=\S)[^\n]{0,300}?(?<=\S)\1(?![^\W_])")


def write(spans: Sequence[Span]) -> str:
    return "".join(map(_written, spans))


def _written(span: Span) -> str:
    text = span.text.replace("`", GRAVE)
    if "block" in span.styles:
        return f"```{text}```"
    if span.link == span.text:
        return span.link
    marks = "".join(mark for style, mark in MARKS.items() if style in span.styles)
    # A mark reaches no further than its line, and must touch the words.
    lines = re.sub(r"\S(?:[^\n]*\S)?", lambda line: _line(line[0], marks, "code" in span.styles), text)
    return f"{lines} ({span.link})" if span.link else lines


def _line(text: str, marks: str, is_code: bool) -> str:
    if is_code or any(mark in text for mark in marks):
        return f"`{text}`"
    return (
        marks
        + _WOULD_BE_READ.sub(lambda found: f"`{found[0]}`" if found[1] else found[0], text)
        + marks[::-1]
    )
