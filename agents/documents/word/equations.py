"""Office's equations on one line, with brackets wherever digits would otherwise run together."""

from collections.abc import Callable
from typing import Any

from agents.documents.package import attribute, find, is_on, tag

STRUCTURES = {"f", "sSup", "sSub", "sSubSup", "sPre", "rad", "nary", "d", "func", "m", "mr", "eqArr"}
STRUCTURES |= {"acc", "bar", "limLow", "limUpp"}


def spell(element: Any, text: Callable[[Any], str]) -> str:
    """For one of `STRUCTURES`. `text` gives the content of a part."""
    name = tag(element)

    def parts(kind: str) -> list[str]:
        return [text(part) for part in element.iterfind("{*}" + kind)]

    def part(kind: str, sign: str = "") -> str:
        content = "".join(parts(kind))
        return f"{sign}({content})" if sign and content else content

    def option(kind: str, default: str) -> str:
        found = find(element, f"{name}Pr", kind)
        return default if found is None else attribute(found)

    match name:
        case "f" if option("type", "") == "noBar":
            return f"{part('num')} over {part('den')}"
        case "f":
            return f"({part('num')})/({part('den')})"
        case "sSup" | "sSub" | "sSubSup":
            return part("e") + part("sub", "_") + part("sup", "^")
        case "sPre":
            return part("sub", "_") + part("sup", "^") + part("e")
        case "limLow" | "limUpp":
            return part("e") + part("lim", "_" if name == "limLow" else "^")
        case "rad":
            degree = "" if is_on(find(element, "radPr", "degHide")) else part("deg")
            return f"({part('e')})^(1/({degree}))" if degree else f"√({part('e')})"
        case "nary":
            return f"{option('chr', '∫')}{part('sub', '_')}{part('sup', '^')} ({part('e')})"
        case "d":
            return option("begChr", "(") + option("sepChr", "|").join(parts("e")) + option("endChr", ")")
        case "func":
            return f"{part('fName')}({part('e')})"
        case "m":
            return f"[{'; '.join(parts('mr'))}]"
        case "mr" | "eqArr":
            return (", " if name == "mr" else "; ").join(parts("e"))
        case "acc":
            return part("e") + option("chr", "\u0302")
    return part("e", "bar")
