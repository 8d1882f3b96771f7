"""Word's fields, whose value may lie in their settings or their instruction, and not in the text."""

import re
from typing import Any

from agents.documents.markdown import TICKED, UNTICKED
from agents.documents.package import attribute, find, is_on, setting
from agents.documents.word import symbols


def form_value(start: Any) -> str:
    """Of a check box or a list to choose from."""
    if (box := find(start, "ffData", "checkBox")) is not None:
        state = find(box, "checked")
        return TICKED if is_on(find(box, "default") if state is None else state) else UNTICKED
    if (choice := find(start, "ffData", "ddList")) is not None:
        entries = dict(enumerate(map(attribute, choice.iterfind("{*}listEntry"))))
        return entries.get(int(setting(choice, "result") or setting(choice, "default") or 0), "")
    return ""


def after_result(instruction: str) -> str:
    """What the instruction adds to the text that the field shows."""
    if link := re.match(r'\s*HYPERLINK\s+(?:"([^"]+)"|([^\s\\]+))', instruction):
        return f" ({link[1] or link[2]})"
    if symbol := re.match(r'\s*SYMBOL\s+(\d{1,4})\s+\\f\s+"?([^"\\]+)', instruction):
        return symbols.in_font(chr(int(symbol[1])), symbol[2].strip())
    if equation := re.match(r"\s*EQ\s+(.+)", instruction):
        return f"[Equation: {equation[1].strip()}]"
    return ""
