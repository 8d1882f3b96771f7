import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module

from agents.documents import formats, markdown
from agents.documents.errors import UnreadableFile, damaged, too_long
from agents.documents.limits import Limits

logger = logging.getLogger("steward.documents")

# PostgreSQL and JSON encoders refuse these, and a PDF's broken font tables produce them.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Document:
    media_type: str
    text: str = ""
    # An image that had to be scaled, turned or converted. Empty if the file will do as it is.
    converted: bytes = b""

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    def renamed(self, name: str) -> str:
        """A name for the converted image, under which it opens once it is downloaded."""
        endings = (".png",) if self.media_type == "image/png" else (".jpg", ".jpeg")
        return (
            name if name.lower().endswith(endings) else (name.rpartition(".")[0] or name)[-250:] + endings[0]
        )


def read(name: str, data: bytes, **limits: int) -> Document:
    """Read a file, or raise `UnreadableFile`. Where a part cannot be read, the text says so in brackets.

    `limits` are fields of `Limits`. Nothing here bounds time or memory: that is what `isolation` is for.
    """
    try:
        return _read(name, data, Limits(**limits))
    except UnreadableFile as error:
        raise UnreadableFile(error.code, error.cause, name) from None
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        # The parsers meet a damaged file with almost any built-in exception.
        logger.info("Could not parse %r", name, exc_info=True)
        raise damaged(name) from error


def _read(name: str, data: bytes, limits: Limits) -> Document:
    if not data:
        raise UnreadableFile("empty_file", "is empty.")
    kind = formats.identify(name, data, limits.max_unpacked_bytes)
    # On use, since the parsing libraries would slow every start.
    reader = import_module(f"agents.documents.{kind.reader}")
    if kind.is_image:
        media_type, converted = reader.prepare(data, limits)
        return Document(media_type, converted=converted)
    text = _collect(reader.extract(data, limits), limits.max_chars)
    if kind not in formats.TEXTS:
        text = markdown.finish(text)
    if not text.strip():
        raise UnreadableFile("empty_file", "is empty.")
    return Document(kind.media_type, _UNSTORABLE.sub("\ufffd", text))


def _collect(pieces: Iterator[str], max_chars: int) -> str:
    kept: list[str] = []
    length = -1
    for piece in pieces:
        length += len(piece) + 1
        if length > max_chars:
            raise too_long(max_chars)
        kept.append(piece)
    return "\n".join(kept)
