"""Decodes text files as editors and spreadsheets save them."""

import codecs
import re
import unicodedata

from agents.documents.errors import UnreadableFile, damaged

# UTF-32 comes first, since its little-endian mark starts with UTF-16's.
_MARKS = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}
# Tabs, line ends, page breaks, backspace, DOS's end mark and the escape of coloured logs belong in text.
_CONTROLS = re.compile("[\0-\x07\x0e-\x19\x1c-\x1f]")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_NON_ASCII = re.compile("[^\0-\x7f]")
_SAMPLE = 20_000


def decode_text(data: bytes) -> str:
    """The text, without a byte order mark and with `\\n` for each line end. Raises `UnreadableFile`.

    Reads UTF-8 and UTF-16 with or without a mark, UTF-32 with one, and Windows-1252.
    """
    text = _decode(data).lstrip("\ufeff").removesuffix("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode(data: bytes) -> str:
    for marks, encoding in _MARKS.items():
        if data.startswith(marks):
            try:
                text = data.decode(encoding).rstrip("\0")
            except UnicodeDecodeError:
                raise damaged() from None
            if not _is_binary(text):
                return text
    narrow = data.decode("utf-8", "surrogateescape")
    if not _is_binary(narrow):
        return _with_windows_1252(data, narrow) if _STRAY_BYTE.search(narrow) else narrow
    wide = _unmarked_utf16(data)
    # Fixed-width exports pad their fields with NULs. UTF-16 has far more, given enough text to tell.
    few_nuls = len(data) >= 32 and data.count(0) < len(data) / 4
    if (few_nuls or not wide) and _is_padded_utf8(narrow):
        return narrow.replace("\0", " ")
    if wide:
        return wide
    cause = "holds binary data that cannot be read. Send text, PDF, DOCX, XLSX, PNG, JPEG, GIF or WebP."
    raise UnreadableFile("unsupported_file", cause)


def _is_binary(text: str) -> bool:
    sample = text[:_SAMPLE]
    return "\0" in text or len(_CONTROLS.findall(sample)) > len(sample) / 20


def _is_padded_utf8(text: str) -> bool:
    has_words = re.search("[^\0]{3}", text)
    return bool(has_words) and not _STRAY_BYTE.search(text) and not _CONTROLS.search(text.replace("\0", ""))


def _unmarked_utf16(data: bytes) -> str | None:
    sample = data[:_SAMPLE]
    # Any two ASCII letters also spell a Chinese character, so a stray NUL must not make text UTF-16.
    if len(re.findall(rb"[\t-~]", sample)) > 0.95 * len(sample):
        return None
    readings = []
    for encoding in ("utf-16-le", "utf-16-be"):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if not _is_binary(text) and not any(unicodedata.category(c) in {"Cn", "Co"} for c in text[:200]):
            readings.append(text)
    best = max(readings, key=_familiarity, default=None)
    return best if best and any(_familiarity(best)) else None


def _familiarity(text: str) -> tuple[int, int]:
    """In the wrong byte order, spaces and line ends turn into characters that nobody writes."""
    sample = text[:_SAMPLE]
    return sum(map(sample.count, " \t\r\n")), len(sample.encode("ascii", "ignore"))


def _with_windows_1252(data: bytes, utf8: str) -> str:
    strays = _STRAY_BYTE.subn("", utf8)[1]
    try:
        if _NON_ASCII.subn("", utf8)[1] >= 2 * strays or data.startswith(codecs.BOM_UTF8):
            # Mostly UTF-8: an older program added some lines.
            return _STRAY_BYTE.sub(lambda byte: bytes([ord(byte[0]) & 0xFF]).decode("cp1252"), utf8)
        text = data.decode("cp1252")
        # Western words seldom have four accented letters in a row; Cyrillic, Greek or Asian ones read
        # with this code page hardly have anything else.
        runs = re.findall(r"[\x7f-\U0010ffff]{4,}", text)
        if sum(len(run) for run in runs if len(set(run)) > 2 and sum(map(str.isalpha, run)) > 1) < strays / 2:
            return text
    except UnicodeDecodeError:
        pass
    raise UnreadableFile("unknown_encoding", "is not in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
