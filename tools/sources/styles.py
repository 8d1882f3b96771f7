"""How a list or an object is spelled in a path, a query, a header or a form. These are OpenAPI's styles."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import quote

from tools.contract import ToolError
from tools.plumbing import jsontext
from tools.plumbing.jsontext import as_text

_DELIMITERS = {"comma": ",", "space": " ", "pipe": "|", "tab": "\t"}
_IN_FIELDS = {"", "json", "exploded", "deep", *_DELIMITERS}
_IN_HEADERS = {"", "json", "exploded", *_DELIMITERS}
BY_PLACE = {
    "query": _IN_FIELDS,
    "body": _IN_FIELDS,
    "header": _IN_HEADERS,
    "path": {*_IN_HEADERS, "label", "label_exploded", "matrix", "matrix_exploded"},
}

encode = partial(quote, safe="")


def as_fields(name: str, value: Any, style: str, escape: Callable[[str], str]) -> list[tuple[str, str]]:
    """For a query or a form: the fields' plain names, and their escaped values."""
    if style == "json":
        return [(name, escape(jsontext.dumps(value)))]
    if value in ([], {}):
        return []  # `name=` would be read as one empty item
    if style in _DELIMITERS:
        return [(name, _joined(name, value, _DELIMITERS[style], escape))]
    if isinstance(value, dict):
        if any(re.search(r"[\[\]]", key) for key in value):  # many servers would read them as nesting
            raise ToolError(f"The keys of '{name}' cannot contain [ or ].")
        if style != "deep":
            given = [(key, item) for key, item in value.items() if item is not None]
            return [(key, escape(as_text(each))) for key, item in given for each in _listed(item)]
        inner = [(f"{name}[{key}]", item) for key, item in value.items() if item is not None]
        return [field for key, item in inner for field in as_fields(key, item, style, escape)]
    if isinstance(value, list) and style == "deep":
        inner = [(f"{name}[{index}]", item) for index, item in enumerate(value)]
        return [field for key, item in inner for field in as_fields(key, item, style, escape)]
    return [(name, escape(as_text(item))) for item in _listed(value) if item is not None]


def as_header(name: str, value: Any, style: str) -> str:
    text = _simple(name, value, style, str)
    if not (text.isascii() and text.replace("\t", "").isprintable()) or text != text.strip():
        raise ToolError(f"'{name}' goes in a header, so it must be one line of ASCII with no outer spaces.")
    return text


def as_segment(name: str, value: Any, style: str) -> str:
    """For a path, percent-encoded."""
    if style.startswith("label"):
        return "." + _joined(name, value, "," if style == "label" else ".", encode, pairs=style != "label")
    if style == "matrix":
        return f";{encode(name)}={_joined(name, value, ',', encode)}"
    if style == "matrix_exploded":
        return "".join(f";{encode(key)}={text}" for key, text in as_fields(name, value, "", encode))
    return _simple(name, value, style, encode)


def _simple(name: str, value: Any, style: str, escape: Callable[[str], str]) -> str:
    if style == "json":
        return escape(jsontext.dumps(value))
    return _joined(name, value, _DELIMITERS.get(style, ","), escape, pairs=style == "exploded")


def _joined(name: str, value: Any, between: str, escape: Callable[[str], str], pairs: bool = False) -> str:
    def item(each: Any, marks: str = between) -> str:
        # Most servers decode before they split, so no escape would keep such an item in one piece.
        if found := set(marks) & set(text := as_text(each)):
            raise ToolError(f"An item of '{name}' cannot contain {min(found)!r}, which separates them.")
        return escape(text)

    if isinstance(value, dict) and pairs:
        parts = ["=".join(item(each, between + "=") for each in pair) for pair in value.items()]
    elif isinstance(value, dict):
        parts = [item(each) for pair in value.items() for each in pair]
    elif isinstance(value, list):
        parts = [item(each) for each in value]
    else:
        return escape(as_text(value))
    return (between if between == "," else escape(between)).join(parts)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
