"""What the formatting of a paragraph or a run means, whether it is its own or comes from a style."""

import re
from collections.abc import Iterator
from typing import Any

from agents.documents.markdown import Mark
from agents.documents.package import attribute, find, index, is_on, setting, tag

_WHITE = ("FFFFFF", "ffffff")


class Styles:
    def __init__(self, definitions: Any) -> None:
        self.by_id = index(definitions, "style", "styleId")
        self._inherited: dict[tuple[str, str], dict[str, Any]] = {}

    def of_paragraph(self, paragraph: Any) -> Iterator[Any]:
        """The paragraph, its style, and the styles that this one is based on."""
        yield paragraph
        yield from self._chain(setting(paragraph, "pPr", "pStyle"))

    def _chain(self, name: str) -> Iterator[Any]:
        seen = set()
        while name in self.by_id and name not in seen:
            seen.add(name)
            yield self.by_id[name]
            name = setting(self.by_id[name], "basedOn")

    def heading_level(self, paragraph: Any) -> int:
        """0 for ordinary text."""
        for source in self.of_paragraph(paragraph):
            # A built-in style is stored under its English name, whatever the language.
            if named := re.fullmatch(r"heading (\d)|title", setting(source, "name").lower()):
                return int(named[1] or 1)
            if level := setting(source, "pPr", "outlineLvl"):
                return (int(level) + 1) % 10
        return 0

    def of_run(self, run: Any, paragraph_style: str) -> dict[str, Any]:
        """The properties that hold for it, by their names."""
        own = _properties(run)
        key = paragraph_style, attribute(own.get("rStyle"))
        if key not in self._inherited:
            styles = reversed([*self._chain(key[1]), *self._chain(key[0])])
            self._inherited[key] = {
                name: item for style in styles for name, item in _properties(style).items()
            }
        return self._inherited[key] | own


def _properties(holder: Any) -> dict[str, Any]:
    return {tag(item): item for group in holder.iterchildren("{*}rPr") for item in group}


def marks(run: Any, properties: dict[str, Any]) -> list[Mark]:
    if not properties:
        return []
    is_tiny = attribute(properties.get("sz")) in ("1", "2", "3", "4")  # in half points
    is_white = attribute(properties.get("color")) in _WHITE and not _may_have_background(run, properties)
    position = attribute(properties.get("vertAlign")) or _shift(run, properties)
    applies = {
        Mark.HIDDEN: is_on(properties.get("vanish")) or is_tiny or is_white,
        Mark.HIGHLIGHTED: attribute(properties.get("highlight")) not in ("", "none", "white"),
        Mark.STRUCK: is_on(properties.get("strike")) or is_on(properties.get("dstrike")),
        Mark.RAISED: position == "superscript",
        Mark.LOWERED: position == "subscript",
    }
    return [mark for mark, holds in applies.items() if holds]


def _shift(run: Any, properties: dict[str, Any]) -> str:
    """For digits that were moved off the line by hand. Converters nudge whole lines, which means nothing."""
    offset = attribute(properties.get("position"))  # in half points
    if not re.fullmatch(r"-?([4-9]|\d\d)", offset) or not re.fullmatch(
        r"[-+−]?\d+\s*", run.findtext("{*}t", "")
    ):
        return ""
    before = next(run.itersiblings("{*}r", preceding=True), None)
    if before is None or setting(before, "rPr", "position") == offset:
        return ""
    return "subscript" if offset.startswith("-") else "superscript"


def _may_have_background(run: Any, properties: dict[str, Any]) -> bool:
    shadings = [properties.get("shd")]
    for holder in run.iterancestors():
        # Styles and shapes can bring a colour of their own.
        styles = setting(holder, "pPr", "pStyle") + setting(holder, "tblPr", "tblStyle")
        if tag(holder) == "txbxContent" or styles not in ("", "Normal", "TableGrid"):
            return True
        shadings += [find(holder, "pPr", "shd"), find(holder, "tcPr", "shd"), find(holder, "background")]
    fills = {
        attribute(item, "color" if tag(item) == "background" else "fill")
        for item in shadings
        if item is not None
    }
    return is_on(properties.get("highlight")) or bool(fills - {"", "auto", *_WHITE})
