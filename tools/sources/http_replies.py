"""Turns the reply to an HTTP tool into what the model reads."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

import httpx2

from tools.contract import ToolError
from tools.plumbing import jsontext

# The reader tells most formats by their content, and these only by a file's name.
_ENDINGS = {"text/html": "html", "application/xhtml+xml": "html", "message/rfc822": "eml"}
_DOCUMENT_START = (b"%PDF-", b"{\\rtf")  # these can be ASCII throughout
# Not `Response.links`, which cuts an address at a semicolon and misses rel="next last".
_LINK = re.compile(r'<([^<>]*)>((?:[^<"]|"[^"]*")*+)')
_RELATION = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]*))', re.IGNORECASE)


def _no_reader(user: Any, name: str, data: bytes, seconds: float) -> str:
    raise ToolError("The reply is a file, and this site has no reader for files.")


# `agents` puts the reader of attachments here. It returns Markdown, or raises `ToolError`.
reader: Callable[[Any, str, bytes, float], str] = _no_reader


def as_value(reply: httpx2.Response) -> Any:
    """JSON if it is that, and otherwise text."""
    text = jsontext.clean_text(reply.text).removeprefix("\ufeff")
    try:
        return jsontext.parse(text)
    except ValueError:
        return text


def is_binary(reply: httpx2.Response) -> bool:
    start = reply.text[:2000]
    return reply.content.startswith(_DOCUMENT_START) or "\0" in start or "\ufffd" in start


def read(reply: httpx2.Response, user: Any, seconds: float, hide: Callable[[Any], Any]) -> Any:
    """The content without its secrets. Raises `ToolError` for a file that cannot be read in `seconds`."""
    value = as_value(reply)
    media_type = reply.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    ending = _ENDINGS.get(media_type)
    if not (isinstance(value, str) and value.strip() and (ending or is_binary(reply))):
        return hide(value)
    is_stated = reply.charset_encoding and not is_binary(reply)
    name = f"reply.{ending}" if ending else "reply"
    try:
        text = reader(user, name, reply.text.encode() if is_stated else reply.content, seconds)
    except ToolError:
        is_text = media_type.startswith("text/") and not reply.content.startswith(_DOCUMENT_START)
        if is_binary(reply) and not is_text:
            raise
        return hide(value)
    bare = re.sub(r"\\(?=[^\w\s]|_)", "", text)  # Markdown's escapes would disguise a secret
    return hide(text) if (hidden := hide(bare)) == bare else hidden


def links(reply: httpx2.Response) -> dict[str, str]:
    """Where the next page is, and where the thing is that the request made."""
    found = {}
    for key, target in _targets(reply):
        with suppress(ValueError):
            found[key] = urljoin(str(reply.url), target.strip())
    return found


def _targets(reply: httpx2.Response) -> Iterator[tuple[str, str]]:
    if reply.status_code in (201, 202, 303) and reply.headers.get("Location"):
        yield "location", reply.headers["Location"]
    for target, options in _LINK.findall(reply.headers.get("Link", "")):
        if (relation := _RELATION.search(options)) and "next" in "".join(relation.groups("")).lower().split():
            yield "next_page", target


def keep(value: Any, paths: Sequence[Sequence[str]]) -> Any:
    """Prune a reply to these paths. A path applies to every item of a list."""
    if not all(paths):
        return value
    if isinstance(value, list):
        return [keep(item, paths) for item in value]
    if isinstance(value, dict):
        below = {key: [path[1:] for path in paths if path[0] == key] for key in value}
        return {key: keep(value[key], rest) for key, rest in below.items() if rest}
    return None
