"""Puts the values of a call into the address, the headers and the body of its request."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import parse_qs, unquote, urlsplit

import httpx2

from tools.contract import ToolError
from tools.plumbing import jsontext
from tools.sources import styles
from tools.sources.templates import fill_json, fill_text

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"


class ParameterSettings(Protocol):
    name: str
    sent_as: str
    place: str
    style: str
    filled_by: str
    type: str
    required: bool
    sensitive: bool

    @property
    def api_name(self) -> str: ...

    def json_schema(self) -> dict[str, Any]: ...


class Template(Protocol):
    url: str
    body: Any

    @property
    def media_type(self) -> str: ...


@dataclass(frozen=True, repr=False)  # it may hold a secret
class Request:
    url: str
    headers: dict[str, str]
    content: str | bytes | None


def build(row: Template, parameters: Sequence[ParameterSettings], values: Mapping[str, Any]) -> Request:
    """`values` are by the parameters' names. Raises `ToolError` for one that cannot be sent as it is."""
    path, query, header, body = (
        [each for each in parameters if each.place == place] for place in ("path", "query", "header", "body")
    )
    url = urlsplit(row.url)
    segments = {each.name: _segment(each, values.get(each.name)) for each in path}
    fields = [(each.api_name, values.get(each.name), each.style) for each in query]
    added = _urlencoded(_spread(fields, styles.encode, fixed=parse_qs(url.query, keep_blank_values=True)))
    url = url._replace(path=fill_text(url.path, segments), query="&".join(filter(None, [url.query, added])))
    headers = {
        each.api_name: styles.as_header(each.name, values[each.name], each.style)
        for each in header
        if _is_given(each, values.get(each.name))
    }
    content, stated = _body(row, body, values) if body or row.body is not None else (None, {})
    return Request(url.geturl(), headers | stated, content)


def _is_given(parameter: ParameterSettings, value: Any) -> bool:
    return value is not None and (parameter.style == "json" or value not in ([], {}))


def _segment(parameter: ParameterSettings, value: Any) -> str:
    segment = (
        styles.as_segment(parameter.api_name, value, parameter.style) if _is_given(parameter, value) else ""
    )
    # Servers resolve dot segments after decoding, so no encoding makes these safe.
    if not segment or {".", ".."} & set(re.split(r"[/\\;]", unquote(segment))):
        raise ToolError(f"'{parameter.name}' cannot be empty, '.' or '..', or have such a part.")
    return segment


def _body(
    row: Template, parameters: Sequence[ParameterSettings], values: Mapping[str, Any]
) -> tuple[str | bytes | None, dict[str, str]]:
    """The content, and its type if the tool's own headers do not give all of that."""
    given = {each.name: values[each.name] for each in parameters if each.name in values}
    if row.body is None:
        value = {each.api_name: given[each.name] for each in parameters if each.name in given}
    elif isinstance(row.body, str) and not given:
        return None, {}
    else:
        value = fill_json(row.body, given)
    if row.media_type not in (FORM, MULTIPART):
        is_text = isinstance(value, str) and row.media_type and "json" not in row.media_type
        content = str(value) if is_text else jsontext.dumps(value)
        return content, {} if row.media_type else {"Content-Type": "application/json"}
    if not isinstance(value, dict):
        raise ToolError("The body is a form, so it must be an object with a key for each field.")
    by_name = {each.api_name: each.style for each in parameters}
    whole = parameters[0].style if isinstance(row.body, str) else ""
    absent = dict.fromkeys(by_name if row.body is None else ())
    fields = [
        (name, item, by_name.get(name) or whole or ("json" if isinstance(item, dict) else ""))
        for name, item in (absent | value).items()
    ]
    if row.media_type == FORM:
        return _urlencoded(_spread(fields, styles.encode)), {}
    parts = [(name, (None, text)) for name, text in _spread(fields, str)]
    if not parts:
        raise ToolError("Give at least one field of the form.")
    encoded = httpx2.Request("POST", "/", files=parts)
    return encoded.read(), {"Content-Type": encoded.headers["Content-Type"]}


def _spread(
    fields: Sequence[tuple[str, Any, str]], escape: Any, fixed: Iterable[str] = ()
) -> list[tuple[str, str]]:
    """An object's keys become fields, and must not take the place of another, which may be bound."""
    taken = {_as_read(name) for name in [*fixed, *(name for name, _value, _style in fields)]}
    spread = []
    for name, value, style in fields:
        for key, text in styles.as_fields(name, value, style, escape) if value is not None else ():
            enclosing = {_as_read(key[: found.start()]) for found in re.finditer(r"\[|\Z", key)}
            if key != name and (enclosing - {_as_read(name)}) & taken:
                raise ToolError(f"'{name}' cannot set '{key[:100]}', which is a parameter of its own.")
            spread.append((key, text))
    return spread


def _as_read(name: str) -> str:
    """Some servers ignore case, and PHP reads a dot or a space as an underscore."""
    return re.sub(r"[. ]", "_", name.strip().casefold().removesuffix("[]"))


def _urlencoded(fields: Iterable[tuple[str, str]]) -> str:
    return "&".join(f"{styles.encode(name)}={text}" for name, text in fields)
