"""Markdown as the flat, styled text that messengers have, and that text cut into messages."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from markdown_it.tree import SyntaxTreeNode

from agents.chat.markdown.allowance import TooCostly, allowance_for
from agents.chat.markdown.parser import parser
from agents.features.channels.contract import Span, Vendor

BOLD, NONE = frozenset({"bold"}), frozenset[str]()
_STYLES = {"strong": "bold", "em": "italic", "s": "struck", "code_inline": "code"}
_BREAKS = [r"\n\n+", r"\n", r"(?<=[.!?]) +|(?<=[。！？])", r" +"]  # the best place for a cut first
MAX_LINK_CHARS = 2000


def from_markdown(text: str) -> list[Span]:
    try:
        with allowance_for(text) as env:
            return _merged(_blocks(SyntaxTreeNode(parser.parse(text, env)).children, "\n\n"))
    except TooCostly:
        return [Span(text)]


def link(label: str, address: str) -> Span:
    is_usable = re.fullmatch(rf"(https?://|mailto:)\S{{1,{MAX_LINK_CHARS}}}", address, re.IGNORECASE)
    return (
        Span(label, link=address)
        if is_usable
        else Span(label if label == address else f"{label} ({address})")
    )


def length(text: str) -> int:
    """As vendors count, in UTF-16."""
    return len(text.encode("utf-16-le")) // 2


def as_messages(spans: Sequence[Span], vendor: Vendor) -> Iterator[str]:
    """Each is formatted by itself, so a style that is cut goes on in the next."""
    text, start = "".join(span.text for span in spans), 0

    def written(end: int) -> str:
        return vendor.format(list(_slice(spans, start, end))).strip()

    while start < len(text):
        end = min(len(text), start + vendor.max_chars)
        while end > start + 1 and length(written(end)) > vendor.max_chars:
            end = start + max(1, (end - start) * 9 // 10)
        if end < len(text):
            half = (start + end) // 2
            cuts = (found for each in _BREAKS for found in reversed([*re.finditer(each, text[half:end])]))
            end = next((half + cut.end() for cut in cuts if half + cut.end() > start), end)
        if message := written(end):
            yield message
        start = end


def _slice(spans: Sequence[Span], start: int, end: int) -> Iterator[Span]:
    for span in spans:
        if text := span.text[max(0, start) : max(0, end)]:
            yield span._replace(text=text)
        start, end = start - len(span.text), end - len(span.text)


def _merged(spans: Iterator[Span]) -> list[Span]:
    merged: list[Span] = []
    for span in spans:
        if merged and merged[-1][1:] == span[1:]:
            span = span._replace(text=merged.pop().text + span.text)
        merged += [span] if span.text else []
    return merged


def _blocks(nodes: Sequence[Any], gap: str, indent: str = "") -> Iterator[Span]:
    for place, node in enumerate(nodes):
        yield Span(gap + indent if place else "")
        if node.type in ("bullet_list", "ordered_list"):
            for number, item in enumerate(node.children):
                yield Span(f"\n{indent}" if number else "")
                yield Span(
                    f"{node.attrs.get('start', 1) + number}. " if node.type == "ordered_list" else "• "
                )
                yield from _blocks(item.children, "\n", indent + "   ")
        elif node.type == "table":
            yield from _table([row.children for part in node.children for row in part.children])
        elif node.type == "blockquote":
            yield Span("> ")
            yield from _blocks(node.children, "\n", indent + "> ")
        elif node.type in ("fence", "code_block"):
            yield Span(node.content.rstrip("\n"), frozenset({"block"}))
        else:
            yield from (
                [Span("———")]
                if node.type == "hr"
                else _inline(node, BOLD if node.type == "heading" else NONE)
            )


def _table(rows: Sequence[Sequence[Any]]) -> Iterator[Span]:
    """Columns would wrap on a phone, so each row is a paragraph that names its cells."""
    header, *body = rows
    for place, row in enumerate(body or [header]):
        yield Span("\n\n" if place else "")
        for column, (name, cell) in enumerate(zip(header, row, strict=False)):
            label = "".join(span.text for span in _inline(name, NONE)) if body else ""
            styles = NONE if column else BOLD
            yield Span("\n" if column else "")
            yield Span(f"{label}: " if label else "", styles)
            yield from _inline(cell, styles)


def _inline(node: Any, styles: frozenset[str]) -> Iterator[Span]:
    styles |= {_STYLES[node.type]} if node.type in _STYLES else set()
    if node.type == "link":
        label = "".join(span.text for child in node.children for span in _inline(child, styles))
        yield link(label or node.attrs["href"], node.attrs["href"])._replace(styles=styles - {"code"})
    elif node.type.endswith("break"):
        yield Span("\n")
    elif node.children:
        for child in node.children:
            yield from _inline(child, styles)
    elif node.token:
        yield Span(node.content, styles)
