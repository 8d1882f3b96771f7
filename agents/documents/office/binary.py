"""DOC and PPT. Marks cannot be written into these, so the text says what it lacks."""

from collections.abc import Iterator

from agents.documents.errors import UnreadableFile
from agents.documents.limits import Limits
from agents.documents.office.blocks import convert

CAUTION = (
    "[In this old Office format, text that is raised, hidden, struck out or deleted may not be marked "
    "(10⁶ reads 106), tables on slides lose their columns, "
    "and headers, comments and form fields may be missing.]"
)


def extract(data: bytes, limits: Limits) -> Iterator[str]:
    if not (text := "\n".join(convert(data))).strip():
        raise UnreadableFile("empty_file", "is empty.")
    yield from (CAUTION, text)
