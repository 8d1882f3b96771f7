"""The marks of an HTML element: from its name, its own style, and rules for a single class or id."""

import re
from collections import defaultdict
from typing import Any

from agents.documents.markdown import Mark

_ELEMENTS = {"del": Mark.STRUCK, "s": Mark.STRUCK, "strike": Mark.STRUCK, "mark": Mark.HIGHLIGHTED}
_ELEMENTS |= {"sup": Mark.RAISED, "sub": Mark.LOWERED}
_DECLARATIONS = {
    Mark.HIDDEN: r"display:none|visibility:hidden|opacity:0(?![.\d])",
    Mark.STRUCK: r"text-decoration[-a-z]*:[^;]{0,50}line-through",
    Mark.RAISED: r"vertical-align:super|text-position:super|(?<![-a-z])top:-0?\.[3-6]\d*em",
    Mark.LOWERED: r"vertical-align:sub|text-position:sub|(?<![-a-z])(bottom:-|top:)0?\.[1-4]\d*em",
}
_TINY = re.compile(r"font-size:\s*[01](px|pt)?\s*(;|$)")
_DISPLAY = re.compile(r"display:\s*([-a-z]+)")


class Looks:
    def __init__(self, css: str) -> None:
        self._rules: dict[str, set[Mark]] = defaultdict(set)
        self._displays: dict[str, str] = {}
        depth, selectors = 0, ""
        pieces = re.split(r"([{}])", re.sub(r"(?s)/\*.*?(\*/|\Z)", "", css))
        for before, brace in zip(pieces[::2], pieces[1::2], strict=False):
            if brace == "{":
                depth, selectors = depth + 1, before.rpartition(";")[2]
                continue
            # A nested rule holds only for some screens, or in print.
            for selector in selectors.split(",") if depth == 1 else ():
                self._rules[selector.strip()] |= _declared(before)
                if display := _DISPLAY.search(before):
                    self._displays[selector.strip()] = display[1]
            depth, selectors = max(depth - 1, 0), ""

    def marks(self, element: Any) -> set[Mark]:
        found = _declared(element.get("style", ""))
        for selector in _selectors(element):
            found |= self._rules.get(selector, set())
        # Mail sets a size of 0 on containers, whose children then set their own.
        is_tiny = _TINY.search(element.get("style", "")) and element.find("*") is None
        if element.get("hidden") is not None or is_tiny:
            found.add(Mark.HIDDEN)
        if element.tag in _ELEMENTS:
            found.add(_ELEMENTS[element.tag])
        # A page that hides all of itself is waiting for a script to show it.
        return set() if element.tag in ("html", "body") else found

    def stands_apart(self, element: Any) -> bool:
        """Whether its style makes a box of it, so that its text does not run into its neighbours'."""
        in_boxes = self._display(element.getparent()).endswith(("flex", "grid"))
        return in_boxes or self._display(element) in ("block", "flex", "grid", "table-cell", "list-item")

    def _display(self, element: Any) -> str:
        if element is None:
            return ""
        if own := _DISPLAY.search(element.get("style", "")):
            return own[1]
        return next(filter(None, map(self._displays.get, _selectors(element))), "")


def _selectors(element: Any) -> list[str]:
    names = [f"#{element.get('id')}", *(f".{name}" for name in element.get("class", "").split())]
    return [prefix + name for name in names for prefix in (element.tag, "")]


def _declared(style: str) -> set[Mark]:
    style = "".join(style.lower().split())
    if "font-size" not in style:  # then `top` and `bottom` only nudge something into line
        style = re.sub("top:|bottom:", "", style)
    return {mark for mark, pattern in _DECLARATIONS.items() if style and re.search(pattern, style)}
