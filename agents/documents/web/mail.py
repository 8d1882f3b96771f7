"""An email, with the documents that are attached to it."""

import base64
import email
import email.headerregistry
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
# These headers are only shown. Parsing their addresses would drop or refuse those that are malformed.
_AS_TEXT = email.headerregistry.HeaderRegistry(use_default_map=False)


def extract(data: bytes, limits: Limits) -> Iterator[str]:
    message = email.message_from_bytes(
        data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=email.policy.default
    )
    return _message(message, limits) if message.keys() else text.extract(data, limits)


def _message(message: Any, limits: Limits) -> Iterator[str]:
    for name in _HEADERS:
        for value in (value for key, value in message.raw_items() if key.lower() == name.lower()):
            # Older programs write accents as they are, in their own code page.
            line = text.decode(value.encode("utf-8", "surrogateescape"))[0].replace("\n", "")
            yield f"{name}: {_AS_TEXT(name, line)}"
    yield ""
    yield from _part(message, limits)


def _part(part: Any, limits: Limits) -> Iterator[str]:
    if transfer := part.get("Content-Transfer-Encoding"):  # the library trips over a space after it
        part.replace_header("Content-Transfer-Encoding", transfer.strip())
    kind, name = part.get_content_type(), part.get_filename()
    if kind == "message/rfc822":
        yield markdown.heading("Attached message", 2)
        inner = part.get_payload(0)
        if str(transfer).strip().lower() == "base64":  # which the standard forbids, and programs do
            inner = email.message_from_bytes(base64.b64decode(inner.get_payload()), policy=part.policy)
        yield from _message(inner, limits)
    elif kind == "multipart/alternative" and part.is_multipart():
        # Alternatives say the same, and the last is the richest. But only an invitation has its times.
        invitations = [item for item in part.get_payload() if item.get_content_type() == "text/calendar"]
        bodies = (list(_part(item, limits)) for item in part.get_payload()[::-1] if item not in invitations)
        yield from next((body for body in bodies if "".join(body).strip()), [])
        for item in invitations:
            yield from _part(item, limits)
    elif part.is_multipart():
        for item in part.get_payload():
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
