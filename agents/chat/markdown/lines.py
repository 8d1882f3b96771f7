"""What Steward's rules for blocks share."""

from markdown_it.rules_block import StateBlock


def line_at(state: StateBlock, number: int) -> str:
    """Without the marks of the lists and quotations that it stands in."""
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()


def add_paragraph(state: StateBlock, start: int, end: int) -> None:
    """Take these lines as text, whatever lists and headings they look like."""
    state.line = end
    state.push("paragraph_open", "p", 1).map = [start, end]
    inline = state.push("inline", "", 0)
    inline.content = state.getLines(start, end, state.blkIndent, False).strip()
    inline.map, inline.children = [start, end], []
    state.push("paragraph_close", "p", -1)
