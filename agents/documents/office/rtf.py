"""Rich Text Format."""

import re
from collections.abc import Iterator

from agents.documents.errors import damaged
from agents.documents.limits import Limits
from agents.documents.markdown import Mark
from agents.documents.office.blocks import convert

# A command, a brace, or a stretch of text with its escapes.
_TOKEN = re.compile(
    r"((?:\\'[0-9a-fA-F]{2}|\\u-?\d+ ?|\\[\\{}]|[^\\{}])++)|\\([a-z]+)(-?\d*) ?|\\.|[{}]", re.DOTALL
)
_SWITCHES = {"v": Mark.HIDDEN, "super": Mark.RAISED, "sub": Mark.LOWERED, "deleted": Mark.STRUCK}
_SHIFTS = {"up": Mark.RAISED, "dn": Mark.LOWERED}
_RESETS = {"plain": set(Mark), "nosupersub": {Mark.RAISED, Mark.LOWERED}}
# Groups that hold data, which a mark would spoil.
_DATA = {
    "pict",
    "fldinst",
    "objdata",
    "stylesheet",
    "fonttbl",
    "colortbl",
    "listtable",
    "bkmkstart",
    "bkmkend",
}


def extract(data: bytes, limits: Limits) -> Iterator[str]:
    source = data[data.index(b"{") :].decode("latin-1")
    if "\\bin" not in source:  # raw bytes could be taken for commands
        source = "".join(_with_marks(source))
    return convert(source.encode("latin-1"), "rtf")


def _with_marks(source: str) -> Iterator[str]:
    groups: list[set[Mark] | None] = [set()]  # the marks in each open group; None in one of data
    for token in _TOKEN.finditer(source):
        text, command, argument = token.groups()
        marks = groups[-1]
        if token[0] == "{":
            groups.append(None if marks is None else set(marks))
        elif token[0] == "}" and len(groups) > 1:
            groups.pop()
        elif command in _DATA:
            groups[-1] = None
        elif marks is not None and command in _SWITCHES:
            (marks.discard if argument == "0" else marks.add)(_SWITCHES[command])
        elif marks is not None and command in _SHIFTS:  # in half points, of which a few are only a nudge
            (marks.discard if argument in ("0", "1", "2", "3") else marks.add)(_SHIFTS[command])
        elif marks and command in _RESETS:
            marks -= _RESETS[command]
        elif marks and text and text.strip():
            signs = [mark.value for mark in Mark if mark in marks]
            yield _escaped([sign[0] for sign in signs]) + text + _escaped([sign[1] for sign in signs[::-1]])
            continue
        yield token[0]
    if len(groups) > 1:  # it was cut short
        raise damaged()


def _escaped(signs: list[str]) -> str:
    return "{\\uc0" + "".join(f"\\u{ord(sign) - 65536} " for sign in signs) + "}"
