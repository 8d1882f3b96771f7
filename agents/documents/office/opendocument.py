"""OpenDocument texts and presentations, and the text in any OpenDocument file."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from agents.documents import markdown
from agents.documents.limits import Limits
from agents.documents.markdown import Mark
from agents.documents.office.blocks import convert
from agents.documents.package import Package, attribute, find, tag

_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_CHARACTERS = {"s": " ", "tab": "\t", "line-break": "\n"}
Styles = dict[str, Any]


def extract(data: bytes, limits: Limits) -> Iterator[str]:
    package = Package(data)
    root, shared = package.xml("content.xml"), package.xml("styles.xml")
    styles = text_styles(shared, root)
    mark_text(root, styles)
    _spell_out(root)
    etree.strip_elements(root, "{*}page-number", with_tail=False)
    for number, slide in enumerate(root.iterfind("{*}body/{*}presentation/{*}page"), 1):
        look = find(styles.get(attribute(slide, "style-name")), "drawing-page-properties")
        _label(slide, f"[Slide {number}{' (hidden)' if attribute(look, 'visibility') == 'hidden' else ''}]")
    parts = {"content.xml": root} if shared is None else {"content.xml": root, "styles.xml": shared}
    for tree in parts.values():  # or the library would mark struck text a second time
        etree.strip_elements(tree, "{*}text-properties")
    yield from _margins(shared, "header")
    yield from convert(package.rewritten(parts))
    yield from _margins(shared, "footer")


def text_styles(*roots: Any) -> Styles:
    styles = (style for root in roots if root is not None for style in root.iter("{*}style"))
    return {attribute(style, "name"): style for style in styles}


def mark_text(root: Any, styles: Styles) -> None:
    """Write the marks that styles stand for into the text itself."""
    own = {name: _switches(name, styles) for name in styles}

    def visit(element: Any, switches: dict[Mark, bool]) -> None:
        switches = switches | own.get(attribute(element, "style-name"), {})
        if tag(element) == "section" and attribute(element, "display") == "none":
            switches |= {Mark.HIDDEN: True}
        marks = [mark for mark, is_on in switches.items() if is_on]
        element.text = element.text and markdown.marked(element.text, marks)
        for child in element:
            visit(child, switches)
            child.tail = child.tail and markdown.marked(child.tail, marks)

    visit(find(root, "body"), {})


def _switches(name: str, styles: Styles, depth: int = 0) -> dict[Mark, bool]:
    if name not in styles or depth > 20:
        return {}
    switches = _switches(attribute(styles[name], "parent-style-name"), styles, depth + 1)
    properties = find(styles[name], "text-properties")
    if display := attribute(properties, "display"):
        switches[Mark.HIDDEN] = display == "none"
    if line := attribute(properties, "text-line-through-style"):
        switches[Mark.STRUCK] = line != "none"
    if position := attribute(properties, "text-position"):
        switches[Mark.RAISED] = bool(re.match(r"super|[1-9]", position))
        switches[Mark.LOWERED] = bool(re.match(r"sub|-", position))
    return switches


def plain_text(element: Any) -> str:
    if tag(element) in _CHARACTERS:
        return _CHARACTERS[tag(element)]
    text = (element.text or "") + "".join(plain_text(child) + (child.tail or "") for child in element)
    return markdown.link(text, attribute(element, "href")) if tag(element) == "a" else text


def _spell_out(root: Any) -> None:
    """Replace with words what the library would drop, or run into the text around it."""
    changes = {attribute(item, "id"): item for item in root.iter("{*}changed-region")}
    controls = {attribute(item, "id"): item for item in root.iterfind(".//{*}form/*")}
    for element in list(root.iter("{*}annotation", "{*}change", "{*}control", "{*}fieldmark")):
        match tag(element):
            case "annotation":
                words = f"[Comment: {_paragraphs(element)}]"
            case "change":
                deleted = _paragraphs(changes.get(attribute(element, "change-id")))
                words = deleted and f"[Deleted: {deleted}]"
            case "control":
                words = _control(controls.get(attribute(element, "control")))
            case _:
                words = _field(element)
        span = etree.Element(f"{_TEXT}span")
        span.text, span.tail = words, element.tail
        element.getparent().replace(element, span)


def _control(control: Any) -> str:
    if control is not None and tag(control) in ("checkbox", "radio"):
        is_on = (
            attribute(control, "current-state") == "checked"
            or attribute(control, "current-selected") == "true"
        )
        return f"{markdown.TICKED if is_on else markdown.UNTICKED} {attribute(control, 'label')}"
    options = [] if control is None else control.iterfind("{*}option")
    chosen = [attribute(item, "label") for item in options if attribute(item, "current-selected") == "true"]
    return ", ".join(chosen) or attribute(control, "current-value")


def _field(field: Any) -> str:
    """A form field that came from Word."""
    pairs = [(attribute(item, "name"), attribute(item, "value")) for item in field]
    if "CHECKBOX" in attribute(field, "type"):
        return markdown.TICKED if ("Checkbox_Checked", "true") in pairs else markdown.UNTICKED
    entries = [value for name, value in pairs if name == "Dropdown_ListEntry"]
    return dict(enumerate(entries)).get(int(dict(pairs).get("Dropdown_Selected", 0)), "")


def _paragraphs(holder: Any) -> str:
    return "" if holder is None else " ".join(map(plain_text, holder.iter("{*}p", "{*}h"))).strip()


def _margins(shared: Any, kind: str) -> Iterator[str]:
    found = [] if shared is None else shared.iterfind(".//{*}master-page/{*}" + kind)
    return (f"[{kind.title()}] {text}" for text in dict.fromkeys(map(_paragraphs, found)) if text)


def _label(slide: Any, label: str) -> None:
    drawing = etree.QName(slide).namespace
    # As a title, because the library puts those first.
    role = {f"{{{drawing.replace('drawing', 'presentation')}}}class": "title"}
    frame = etree.Element(f"{{{drawing}}}frame", role)
    etree.SubElement(etree.SubElement(frame, f"{{{drawing}}}text-box"), f"{_TEXT}p").text = label
    slide.insert(0, frame)
