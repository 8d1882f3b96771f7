"""Has anydoc parse a file, and writes what it found in the notation of the other readers."""

import re
from collections.abc import Iterator
from typing import Any

import anydoc

from agents.documents import markdown
from agents.documents.errors import locked, only_pictures, too_large
from agents.documents.markdown import Mark
from agents.documents.word.numbering import spell

_PICTURE = "[Picture, not read]"


def convert(data: bytes, kind: Any = None) -> Iterator[str]:
    try:
        document = anydoc.to_document(data, kind)
    except anydoc.EncryptedError:
        raise locked() from None
    except anydoc.ResourceLimitError as error:
        raise too_large(f"is too large or complex to read ({error.limit})") from None
    text = _blocks(document.blocks)
    if _PICTURE in text and not re.sub(rf"{re.escape(_PICTURE)}|\[Slide \d+\]|[\s#]", "", text):
        raise only_pictures()
    yield text
    for note in document.notes:
        yield f"[Note {note.id}] {_blocks(note.blocks).strip()}"


def _blocks(blocks: Any) -> str:
    return "\n".join(filter(None, map(_block, blocks)))


def _block(block: Any) -> str:
    match block.kind:
        case "heading":
            return markdown.heading(_inline(block.content), block.level)
        case "paragraph":
            return _inline(block.content).rstrip()
        case "list":
            return "\n".join(_items(block.list))
        case "table":
            return "\n".join(markdown.table(_rows(block.table.grid)))
        case "block_quote":
            return "".join(f"> {line}\n" for line in _blocks(block.blocks).splitlines() if line)
        case "code_block":
            return f"```\n{block.text}\n```"
        case "math":
            return f"$${block.text}$$"
    return ""


def _items(listing: Any) -> Iterator[str]:
    style = listing.marker.replace("_alpha", "Letter").replace("_roman", "Roman")
    for number, item in enumerate(listing.items, listing.start):
        label = "-" if style == "bullet" else item.marker_label or f"{spell(number, style)}."
        yield f"{label} " + _blocks(item.blocks).strip().replace("\n", "\n  ")


def _rows(slots: Any) -> list[list[str]]:
    rows: list[list[str]] = []
    for row in slots:
        rows.append([])
        is_title = sum(slot.kind == "origin" for slot in row) == 1
        for slot in row:
            if slot.kind == "origin":
                rows[-1].append(_blocks(slot.cell.blocks).strip())
            elif is_title and slot.origin_row == len(rows) - 1:
                rows[-1].append("")
            else:
                rows[-1].append(markdown.merged(rows[slot.origin_row][slot.origin_col]))
    return rows


def _inline(parts: Any) -> str:
    return "".join(map(_part, parts))


def _part(part: Any) -> str:
    match part.kind:
        case "text":
            return markdown.marked(part.text, [Mark.STRUCK] if part.style.strike else [])
        case "link":
            return markdown.link(
                _inline(part.content), "" if part.target.kind == "anchor" else part.target.value
            )
        case "image":
            return _PICTURE
        case "note_ref":
            return f"[Note {part.note_id}]"
        case "line_break":
            return "\n"
        case "math":
            return f"\\({part.text}\\)"
        case "checkbox":
            return markdown.TICKED if part.checked else markdown.UNTICKED
    return ""
