"""PowerPoint presentations."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from agents.documents import markdown
from agents.documents.limits import Limits
from agents.documents.markdown import Mark
from agents.documents.office.blocks import convert
from agents.documents.package import Package, find, link_id, tag


def extract(data: bytes, limits: Limits) -> Iterator[str]:
    package = Package(data)
    main = package.main()
    links, slides, comments = package.links(main), {}, []
    for number, entry in enumerate(package.xml(main).iterfind("{*}sldIdLst/{*}sldId"), 1):
        part = links[link_id(entry)].target
        slide = slides[part] = package.xml(part)
        for run in slide.iter("{*}r"):
            if (text := find(run, "t")) is not None and text.text:
                text.text = markdown.marked(text.text, _marks(run))
        # The library passes over hidden shapes.
        for shape in slide.iter("{*}cNvPr"):
            shape.attrib.pop("hidden", None)
        _label(slide, f"[Slide {number}{' (hidden)' if slide.get('show') in ('0', 'false') else ''}]")
        for chart in package.related(part, "chart"):
            if (figures := package.xml(chart)) is not None:
                slides[chart] = _with_gaps_filled(figures)
        if (notes := package.related_xml(part, "comments")) is not None:
            comments += [
                f"[Comment on slide {number}: {text.text}]" for text in notes.iter("{*}text", "{*}t")
            ]
    yield from convert(package.rewritten(slides), "pptx")
    yield from comments


def _with_gaps_filled(chart: Any) -> Any:
    """A series leaves out its empty points, and the library would move the later ones up."""
    for count in list(chart.iter("{*}ptCount")):
        series, namespace = count.getparent(), etree.QName(count).namespace
        points = {int(point.get("idx", 0)): point for point in series.iterfind("{*}pt")}
        for place in range(max(points, default=-1) + 1):
            if place not in points:
                points[place] = etree.Element(f"{{{namespace}}}pt", idx=str(place))
                etree.SubElement(points[place], f"{{{namespace}}}v").text = " "
            series.append(points[place])
    return chart


def _marks(run: Any) -> list[Mark]:
    properties = find(run, "rPr")
    offset = "" if properties is None else properties.get("baseline", "")
    marks = [Mark.LOWERED if offset.startswith("-") else Mark.RAISED] if re.search("[1-9]", offset) else []
    facts = (holder.find("*/{*}cNvPr") for holder in run.iterancestors())
    is_hidden = any(fact is not None and fact.get("hidden") in ("1", "true") for fact in facts)
    return [Mark.HIDDEN, *marks] if is_hidden else marks


def _label(slide: Any, label: str) -> None:
    """Add a text box before all other shapes."""
    shapes = find(slide, "cSld", "spTree")
    own = etree.QName(shapes).namespace
    drawing = own.replace("presentationml", "drawingml")
    box = holder = etree.Element(f"{{{own}}}sp")
    for name in (f"{{{own}}}txBody", *(f"{{{drawing}}}{name}" for name in "prt")):
        holder = etree.SubElement(holder, name)
    holder.text = label
    shapes.insert(sum(tag(item) in ("nvGrpSpPr", "grpSpPr") for item in shapes), box)
