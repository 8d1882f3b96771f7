"""Tell from its text whether SQL may change data. This catches mistakes; it is no sandbox."""

import re
from functools import lru_cache
from typing import Literal

Kind = Literal["read", "control", "write", "commit"]

# Comments, strings and quoted names, whose content must not be taken for keywords. sqlparse does this too,
# but takes milliseconds for an ordinary query and refuses a long one.
_OPAQUE = re.compile(
    r"""--[^\n]* | /\*.*?(?:\*/|\Z) | \bE'(?:[^'\\]|\\.|'')*+' | '[^']*' | "[^"]*" | `[^`]*`
    | (?<![\w$])(\$(?:[^\W\d]\w*)?\$).*?\1""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_READS = {"SELECT", "WITH", "VALUES", "TABLE", "EXPLAIN", "SHOW", "DESCRIBE", "FETCH"}
_CONTROLS = {"BEGIN", "SAVEPOINT", "RELEASE", "SET", "RESET"}
# A write inside a reading statement: after WITH or EXPLAIN, or SELECT ... INTO.
_NESTED_WRITE = re.compile(r"\bINTO\b|\bDELETE\s+FROM\b|\bUPDATE\b.+?\bSET\b|\bCREATE\b", re.DOTALL)
_STORED_PRAGMA = re.compile(r"(USER_VERSION|SCHEMA_VERSION|APPLICATION_ID)\s*[=(]")


@lru_cache(maxsize=256)
def classify(sql: str) -> Kind:
    """The most far-reaching kind among the statements. One that is not known counts as a write."""
    bare = _OPAQUE.sub(lambda match: " " if match[0][0] in "-/" else " _ ", sql).upper()
    kinds = {_kind(statement) for statement in bare.split(";")}
    order: tuple[Kind, ...] = ("commit", "write", "read", "control")
    return next(kind for kind in order if kind in kinds)


def _kind(statement: str) -> Kind:
    word = re.search(r"\w+", statement)
    if word is None or word[0] in _CONTROLS:
        return "control"
    if word[0] in _READS:
        return "write" if _NESTED_WRITE.search(statement) else "read"
    if word[0] == "PRAGMA":
        return "write" if _STORED_PRAGMA.search(statement) else "read"
    if word[0] == "ROLLBACK" and re.search(r"\bTO\b", statement):
        return "control"
    return "commit" if word[0] in ("COMMIT", "END", "ROLLBACK", "ABORT") else "write"
