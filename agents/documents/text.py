"""Decodes text files as editors and spreadsheets save them."""

import re
from collections.abc import Iterator

from agents.documents.errors import UnreadableFile, damaged
from agents.documents.limits import Limits

WESTERN = "cp1252"
# What people's programs save today. Mainframe and DOS code pages would only add wrong guesses.
_ENCODINGS = (
    "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be cp874 cp932 cp949 cp1250 cp1251 "
    "cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 gb18030 big5 euc-jp koi8-r iso-8859-2"
)
_FAINT = 0.025  # a few Western names can score almost this for any Latin code page
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


def extract(data: bytes, limits: Limits) -> Iterator[str]:
    text, guessed = decode(data)
    yield from note_on(guessed)
    yield text


def note_on(guessed: str) -> list[str]:
    name = re.sub(r"^cp(?=125|874)", "Windows-", guessed).replace("cp932", "Shift JIS")
    return (
        [f"[The file does not state its encoding. It was read as {name}, which is a guess.]"] if name else []
    )


def decode_text(data: bytes) -> str:
    """For a file whose reader cannot be told of a guess, so only Unicode and Windows-1252 will do."""
    text, guessed = decode(data)
    if guessed not in ("", WESTERN):
        raise UnreadableFile("unknown_encoding", "is not in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text


def decode(data: bytes) -> tuple[str, str]:
    """The text, without a byte order mark and with `\\n` for each line end, and its code page if guessed."""
    text, encoding = data.decode("utf-8", "surrogateescape"), "utf-8"
    strays = _STRAY_BYTE.subn("", text)[1]
    if "\0" not in text and len(text) - len(text.encode("ascii", "ignore")) >= 2 * strays:
        # UTF-8, to which an older program may have added some lines.
        text = _STRAY_BYTE.sub(lambda byte: bytes([ord(byte[0]) & 0xFF]).decode(WESTERN, "replace"), text)
        encoding = WESTERN if strays else encoding
    else:
        encoding = _guess(data)
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            raise damaged() from None
    # Fixed-width exports pad their fields with NULs.
    text = text.lstrip("\ufeff").removesuffix("\x1a").replace("\0", " ")
    is_guess = not encoding.startswith("utf") and not text.isascii()
    return text.replace("\r\n", "\n").replace("\r", "\n"), encoding if is_guess else ""


def _guess(data: bytes) -> str:
    import chardet

    if b"\0" in data:
        telling = data * 8 if len(data) < 10 else data  # the library passes over what is shorter
    else:  # in a long table, the few lines that tell may come late
        telling = b"\n".join(line for line in data.splitlines() if not line.isascii())
    guesses = chardet.detect_all(
        telling, True, prefer_superset=True, compat_names=False, include_encodings=_ENCODINGS.split()
    )
    scores = {guess["encoding"]: guess["confidence"] for guess in reversed(guesses)}
    if (best := guesses[0]["encoding"]) is None:
        cause = "holds binary data that cannot be read. Send text, a PDF, an office document or an image."
        raise UnreadableFile("unsupported_file", cause)
    # A few accents fit many code pages, and £5 must not become Ł5. So another has to win clearly over the
    # commonest, and another script has to make words. The Turkish one differs only in six letters.
    margin = 4 if len(set(telling) - set(range(128))) == 1 else 1.2 if best == "cp1254" else 2
    words = re.findall("[^\\W\0-\u036f]+", telling.decode(best, "replace"))
    least = max(margin * scores.get(WESTERN, 0), _FAINT * best.startswith("cp125"))
    is_clear = scores[best] > least and max(map(len, words), default=2) > 1
    return best if is_clear or WESTERN not in scores else WESTERN
