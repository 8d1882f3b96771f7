"""An email, with the documents that are attached to it."""

import email
import email.policy
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from agents.documents import markdown, text
from agents.documents.errors import UnreadableFile
from agents.documents.limits import Limits
from agents.documents.reading import read
from agents.documents.web import html

_HEADERS = ("From", "To", "Cc", "Bcc", "Reply-To", "Date", "Subject")
# Mail programs name the narrower of two encodings, and then use the wider.
_WIDER = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "ks_c_5601-1987": "cp949"}


def extract(data: bytes, limits: Limits) -> Iterator[str]:
    message = email.message_from_bytes(
        data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=email.policy.default
    )
    return _message(message, limits) if message.keys() else text.extract(data, limits)


def _message(message: Any, limits: Limits) -> Iterator[str]:
    yield from (f"{name}: {value}" for name in _HEADERS for value in message.get_all(name, ()))
    yield ""
    yield from _part(message, limits)


def _part(part: Any, limits: Limits) -> Iterator[str]:
    if transfer := part.get("Content-Transfer-Encoding"):  # the library trips over a space after it
        part.replace_header("Content-Transfer-Encoding", transfer.strip())
    kind, name = part.get_content_type(), part.get_filename()
    if kind == "message/rfc822":
        yield markdown.heading("Attached message", 2)
        yield from _message(part.get_payload(0), limits)
    elif part.is_multipart():
        # Alternatives say the same, and the last is the richest.
        parts = part.get_payload()
        if kind == "multipart/alternative":
            parts = [item for item in parts if item.get_content_type() != "text/calendar"][-1:]
        for item in parts:
            yield from _part(item, limits)
    elif kind in ("text/plain", "text/html") and not name:
        content, guessed = _decoded(part)
        yield from text.note_on(guessed)
        yield html.convert(content) if kind == "text/html" else content.replace("\r\n", "\n")
    elif kind.startswith("image/"):
        yield f"[Picture, not read: {name}]" if name else "[Picture, not read]"
    elif name or kind != "text/css":
        yield from _attachment(name or kind, part.get_payload(decode=True), limits)


def _decoded(part: Any) -> tuple[str, str]:
    data, stated = part.get_payload(decode=True), part.get_content_charset("utf-8")
    try:
        return data.decode(_WIDER.get(stated, stated)), ""
    except (LookupError, UnicodeDecodeError):
        return text.decode(data)


def _attachment(name: str, data: bytes, limits: Limits) -> Iterator[str]:
    try:
        document = read(name, data, **asdict(limits))
    except UnreadableFile as error:
        yield f"[Attachment, not read: {error}]"
    else:
        yield markdown.heading(f"Attachment: {name}", 2)
        yield document.text or "[Picture, not read]"
