"""Joins the HTTP chunks of a reply that arrive together.

A model sends each token as a chunk of its own, and the HTTP parser spends more on a chunk than everything
after it does. So the further a busy worker falls behind its streams, the less each token costs it. The parser
still judges the reply: at the first byte that is not plainly a chunk, the rest passes unchanged.
"""

import re

_HEAD = re.compile(rb"HTTP/1\.1 200[^\r\n]*\r\n(?:[^\r\n]+\r\n)*\r\n")
_CHUNKED = re.compile(rb"\r\ntransfer-encoding: *chunked\r\n", re.IGNORECASE)
_SIZE = re.compile(rb"([1-9a-fA-F][0-9a-fA-F]{0,7})\r\n")


class Joiner:
    """Takes the bytes of one reply as they are read, from its status line on."""

    def __init__(self) -> None:
        self._begun = False
        self._owed: int | None = None  # what is still to come of a chunk that is under way; None: hands off

    def __call__(self, data: bytes) -> bytes:
        if not self._begun:
            self._begun = True
            if (head := _HEAD.match(data)) and _CHUNKED.search(head[0]):
                self._owed = head.end()
        if self._owed is None:
            return data
        first = position = self._owed
        if first >= len(data):
            self._owed -= len(data)
            return data
        contents, self._owed = [], 0
        while position < len(data):
            size = _SIZE.match(data, position)
            end = size.end() + int(size[1], 16) if size else position
            if not size or data[end : end + 2] != b"\r\n":
                self._owed = end + 2 - len(data) if size and end + 2 > len(data) else None
                break
            contents.append(data[size.end() : end])
            position = end + 2
        if len(contents) < 2:
            return data
        joined = b"".join(contents)
        return b"%b%x\r\n%b\r\n%b" % (data[:first], len(joined), joined, data[position:])
