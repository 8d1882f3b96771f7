"""Divides a docstring between a tool's description and its parameters.

Parsers of docstrings drop whatever they do not know. Here only a parameter's own entry is taken out.
"""

import re
from collections.abc import Collection

_TITLE = r"(?:Keyword |Other )?(?:Args|Arguments|Parameters|Params|Attributes)"
_UNDERLINE = r"\n[-=]{3,}$"
_NEXT_TITLE = rf"(?=^\w[\w ]*(?::$|{_UNDERLINE})|\Z)"
_SECTION = re.compile(
    rf"^(?P<title>{_TITLE}(?::$|(?P<numpy>{_UNDERLINE})))(?P<body>(?s:.*?)){_NEXT_TITLE}", re.M
)


def _entry(head: str) -> re.Pattern[str]:
    """Its text goes on for as long as the lines are indented further."""
    return re.compile(rf"^(?P<indent> *){head}(?P<text>.*(?:\n+(?P=indent) .*)*)\n?", re.M)


_GOOGLE = _entry(r"(?P<names>\w+) *(?:\(.*?\))? *:")
_NUMPY = _entry(r"(?P<names>\w+(?:, *\w+)*)(?: *:.*)?$")
_FIELD = _entry(r"[:@](?:param|parameter|arg|argument|key|keyword) (?:[^:\n]* )?(?P<names>\w+) *:")
_TYPE_FIELD = _entry(r"[:@]type \w+ *:")


def divide(docstring: str, parameters: Collection[str]) -> tuple[str, dict[str, str]]:
    """The description, and what the docstring says of each parameter, in Google, NumPy or reST style."""
    described: dict[str, str] = {}

    def take(entry: re.Match[str]) -> str:
        names = re.split(r", *", entry["names"])
        if not all(name in parameters and name not in described for name in names):
            return entry[0]
        described.update(dict.fromkeys(names, " ".join(entry["text"].split())))
        return ""

    def shorten(section: re.Match[str]) -> str:
        rest = (_NUMPY if section["numpy"] else _GOOGLE).sub(take, section["body"])
        has_entries = re.match(r"\n.|\n+ ", rest)
        return section["title"] + rest if has_entries else rest

    text = "\n".join(line.rstrip() for line in docstring.splitlines())
    text = _TYPE_FIELD.sub("", _FIELD.sub(take, _SECTION.sub(shorten, text)))
    return re.sub(r"\n{3,}", "\n\n", text).strip(), described
