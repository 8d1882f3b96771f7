"""Bytes to JSON objects. A body may be an event stream, JSON lines or one document, whatever it claims."""

import json
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from agents.providers.errors import ProviderError
from agents.providers.shapes import as_dicts

DONE: dict[str, Any] = {}  # `[DONE]` among the events, to compare by identity

_decoder = json.JSONDecoder(strict=False, parse_float=Decimal)


def read_events(chunks: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    name = ""
    data: list[str] = []  # the lines of an event that is not yet whole
    bare: list[str] = []  # lines outside the stream's grammar
    streamed = False
    for line in _lines(chunks):
        if not (data or name) and (not line or (event := _plain_event(line))):  # nearly every line
            if line:
                streamed = True
                yield event
            continue
        field, _, value = line.partition(":")
        if field in ("data", "error"):
            streamed = True
            name = "error" if field == "error" else name
            value = value.removeprefix(" ").removeprefix("data:")
            if value.strip() == "[DONE]":
                yield from _whole_event(data, name)
                yield from _objects(_parse("\n".join(bare)), "")
                yield DONE
                return
            # Not every server ends an event with a blank line, so a line that parses is not kept waiting.
            if not data and (parsed := _parse(value)) is not None:
                yield from _objects(parsed, name)
            elif data or name == "error" or value.lstrip().startswith(("{", "[")):
                data.append(value)
        elif not line:
            yield from _whole_event(data, name)
            name, data = "", []
        elif field == "event":
            name = value.strip()
        elif field not in ("", "id", "retry"):
            if not bare and (parsed := _parse(line)) is not None:
                yield from _objects(parsed, name)
            elif data:
                data.append(line)
            elif bare or (line.strip() and not streamed) or line.lstrip().startswith(("{", "[")):
                bare.append(line)
    if document := "\n".join(bare).strip():
        if (parsed := _parse(document)) is not None:
            yield from _objects(parsed, "")
        elif document.startswith(("{", "[")):
            raise ProviderError("stream_cut", "The reply ends in the middle of its JSON.")
        elif not streamed:
            raise ProviderError("bad_base_url", f"The reply is not JSON: {document[:300]}")


def _lines(chunks: Iterable[bytes]) -> Iterator[str]:
    """Split as bytes: text would also break at U+2028, inside a JSON string."""
    start: list[bytes] = []  # of a line that is not yet whole
    after_return = False
    for chunk in filter(None, chunks):
        lines = (chunk.removeprefix(b"\n") if after_return else chunk).splitlines()
        after_return = chunk.endswith(b"\r")
        rest = [] if after_return or chunk.endswith(b"\n") else [lines.pop()]
        if lines:
            lines[0], start = b"".join([*start, lines[0]]), []
        start += rest
        yield from _decode(lines)
    yield from _decode([b"".join(start), b""])


def _decode(lines: list[bytes]) -> list[str]:
    return [line.decode("utf-8", "replace").removeprefix("\ufeff") for line in lines]


def _plain_event(line: str) -> dict[str, Any]:
    """The object on a line that holds `data: `, one object and nothing else. Otherwise an empty one."""
    try:
        value, end = _decoder.raw_decode(line, 6) if line.startswith("data: {") else ({}, 0)
    except (ValueError, ArithmeticError, RecursionError):
        return {}
    return value if end == len(line) else {}


def _parse(text: str) -> Any:
    """The objects in a text that holds nothing else, or None."""
    text = text.strip()
    values: list[Any] = []
    position = 0
    try:
        while text.startswith(("{", "["), position):
            value, position = _decoder.raw_decode(text, position)
            values += as_dicts(value)
    except (ValueError, ArithmeticError, RecursionError):
        return None
    return values if text and position == len(text) else None


def _whole_event(data: list[str], name: str) -> Iterator[dict[str, Any]]:
    if not data:
        return
    text = "\n".join(data)
    if (parsed := _parse(text)) is not None:
        yield from _objects(parsed, name)
    elif name == "error":
        yield {"error": text.strip() or "no reason given"}
    else:
        # Skipping it would silently lose a piece of the answer, or of a call.
        raise ProviderError("stream_cut", f"An event is not valid JSON: {text[:200]}")


def _objects(values: list[dict[str, Any]] | None, name: str) -> Iterator[dict[str, Any]]:
    for value in values or ():
        if name == "error":
            yield {"type": "error", "error": value}
        else:
            yield {"type": name, **value} if name else value
