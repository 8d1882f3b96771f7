r"""Regular expressions from outside, whose compiling and matching are both bounded.

They are written as for Python's `re`, with JavaScript's `\p{L}` and `(?<name>...)` besides. They run on
`regex`, which can be given a time limit and lets other threads work meanwhile.
"""

import re
from functools import lru_cache
from re import _parser  # type: ignore[attr-defined]
from typing import Any

import regex

from tools.plumbing.connections import release_connections

MAX_CHARS = 50_000
MAX_COPIES = 20_000  # `regex` compiles x{1000} to a thousand copies of x, of some 300 bytes each
SMALL = 1000
QUICK_SECONDS = 0.005

_PIECES = re.compile(
    r"(?P<property>\\[pP]\{[\w=^& -]{1,80}\})|(?P<name>\(\?<(?=\w))"
    r"|\\N\{[\w -]{1,100}\}|\\.|\{(?:[0-9]+|[0-9]*,[0-9]*)\}"
    r"|(?P<literal>\{|(?<=\[):)",  # to `regex`, {id} would allow typing errors and [: would name a class
    re.DOTALL,
)


class Unusable(ValueError):
    pass


def check(pattern: str) -> None:
    """Raises `Unusable`."""
    _compiled(pattern)


def search(pattern: str, text: str, seconds: float) -> bool:
    """Raises `TimeoutError` or `Unusable`."""
    compiled = _compiled(pattern)
    try:  # Nearly all end here. On a busy worker, getting the interpreter back would take longer.
        return bool(compiled.search(text, concurrent=False, timeout=QUICK_SECONDS))
    except TimeoutError:
        release_connections()
        return bool(compiled.search(text, concurrent=True, timeout=seconds))


def _compiled(pattern: str) -> regex.Pattern[str]:
    if len(pattern) > MAX_CHARS:
        raise Unusable(f"A pattern can have {MAX_CHARS:,} characters at most.")
    try:
        return (_compile_small if _size(pattern) <= SMALL else _compile_large)(pattern)
    except (re.error, regex.error, OverflowError, RecursionError) as error:
        raise Unusable(f"The pattern {pattern[:100]!r} is not a regular expression: {error}.") from None


@lru_cache(maxsize=256)
def _size(pattern: str) -> int:
    """Reading it as `re` does also keeps out what only `regex` has, such as recursion."""
    plain = _PIECES.sub(lambda m: r"\x00" if m["property"] else "(?P<" if m["name"] else m[0], pattern)
    size = _unrolled(_parser.parse(plain))
    if size > len(pattern) + MAX_COPIES:
        raise Unusable(f"The pattern {pattern[:100]!r} demands more than {MAX_COPIES:,} repetitions.")
    return max(size, len(pattern))


def _unrolled(node: Any) -> int:
    if not isinstance(node, tuple | list | _parser.SubPattern):
        return 0
    if isinstance(node, tuple) and str(node[0]) in ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT"):
        least, _, body = node[1]
        return (least + 1) * _unrolled(body)
    return max(1, sum(map(_unrolled, node)))


def _compile(pattern: str) -> regex.Pattern[str]:
    try:
        return regex.compile(_PIECES.sub(lambda m: "\\" * bool(m["literal"]) + m[0], pattern), regex.V0)
    finally:
        regex.purge()  # its own cache would keep 500 patterns of any size


_compile_small = lru_cache(maxsize=256)(_compile)
_compile_large = lru_cache(maxsize=8)(_compile)
