import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module

from agents.documents import formats
from agents.documents.errors import UnreadableFile, damaged
from agents.documents.text import decode_text

logger = logging.getLogger("steward.documents")

# PostgreSQL and JSON encoders refuse these, and a PDF's broken font tables produce them.
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Document:
    media_type: str
    text: str = ""

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")


def read(
    name: str, data: bytes, *, max_unpacked_bytes: int = 100_000_000, max_chars: int = 5_000_000
) -> Document:
    """Read a file, or raise `UnreadableFile`. Where a part cannot be read, the text says so in brackets."""
    try:
        if not data:
            raise UnreadableFile("empty_file", "is empty.")
        kind = formats.identify(name, data, max_unpacked_bytes)
        if kind.is_image:
            return Document(kind.media_type)
        return Document(kind.media_type, _collect(_pieces(kind, data, max_unpacked_bytes), max_chars))
    except UnreadableFile as error:
        raise UnreadableFile(error.code, error.cause, name) from None
    except ImportError:
        raise
    except Exception as error:
        # The parsers meet a damaged file with almost any built-in exception.
        logger.info("Could not parse %r", name, exc_info=True)
        raise damaged(name) from error


def _pieces(kind: formats.Format, data: bytes, max_unpacked_bytes: int) -> Iterator[str]:
    if not kind.reader:
        yield decode_text(data)
        return
    # On use, since the parsing libraries would slow every start.
    reader = import_module(f"agents.documents.{kind.reader}")
    yield from reader.extract(data, max_unpacked_bytes)


def _collect(pieces: Iterator[str], max_chars: int) -> str:
    kept: list[str] = []
    length = -1
    for piece in pieces:
        length += len(piece) + 1
        if length > max_chars:
            cause = f"holds more than {max_chars:,} characters of text. Send a part of it."
            raise UnreadableFile("file_too_large", cause)
        kept.append(piece)
    text = _UNSTORABLE.sub("\ufffd", "\n".join(kept))
    if not text.strip():
        raise UnreadableFile("empty_file", "is empty.")
    return text
