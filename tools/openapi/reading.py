"""Reads a document, in JSON or YAML, within limits of size, nesting and expansion."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import yaml
from django.utils.translation import gettext as _

from tools import http
from tools.openapi.errors import Refused
from tools.plumbing import jsontext
from tools.plumbing.connections import release_connections

MAX_BYTES = 30_000_000
MAX_VALUES = 3_000_000  # in YAML, where an alias counts as all that it stands for
MAX_DEPTH = 100

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]{0,99})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")


def fetch(address: str) -> tuple[bytes, str]:
    """The document, and the address that it came from in the end."""
    release_connections()
    try:
        reply = http.request("GET", address, follow_redirects=True)
        if not reply.is_success:
            raise http.HttpError(_("The server answered with status %d.") % reply.status_code)
    except http.HttpError as error:
        raise Refused(
            _("%s Check the address, or download the document and give the file.") % error
        ) from None
    return reply.content, str(reply.url)


def parse(data: bytes) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise Refused(_("The document is larger than %d MB. Split it.") % (MAX_BYTES // 1_000_000))
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise Refused(_("The document is not text in UTF-8 or UTF-16. Save it as UTF-8.")) from None
    if text.lstrip().startswith("<"):
        raise Refused(_("This is a web page. Give the JSON or YAML document that it shows."))
    document = _json(text) if re.match(r'\s*\{\s*"', text) else _yaml(text)
    stated = document.get("openapi", document.get("swagger")) if isinstance(document, dict) else None
    if not isinstance(stated, str | float):
        raise Refused(_("This is not an OpenAPI document: it has no “openapi” or “swagger” version."))
    if not re.match(r"(2\.0|3\.[01])\b", str(stated)):
        raise Refused(_("This is OpenAPI %s. Convert it to 2.0, 3.0 or 3.1.") % str(stated)[:20])
    return dict(document)


def _json(text: str) -> Any:
    try:
        document = json.loads(text, object_pairs_hook=_mapping)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise Refused(_("The document is not valid JSON: %s.") % error) from None
    level = [document]
    for _depth in range(MAX_DEPTH):
        inner = (item for each in level for item in (each.values() if isinstance(each, dict) else each))
        level = [item for item in inner if isinstance(item, dict | list)]
    if level:
        raise _too_deep()
    return document


def _yaml(text: str) -> Any:
    try:
        return _Builder(yaml.parse(text, _LOADER)).document()
    except yaml.MarkedYAMLError as error:
        index = error.problem_mark.line if error.problem_mark else 0
        # Quoted with escapes, since the cause is often a tab or another character that cannot be seen.
        start = "".join(text.splitlines()[index : index + 1])[:60]
        facts = {"line": index + 1, "problem": error.problem, "start": start}
        message = _("The document is not valid YAML on line %(line)d: %(problem)s. It begins %(start)r.")
        raise Refused(message % facts) from None
    except yaml.YAMLError:
        raise Refused(_("The document holds a control character. Remove it.")) from None


class _Builder:
    """PyYAML's own would read the country NO as false and 010 as 8, and has no limits."""

    def __init__(self, events: Iterator[Any]) -> None:
        self.events, self.values = events, 0
        self.anchors: dict[str, tuple[Any, int]] = {}

    def document(self) -> Any:
        nodes = (event for event in self.events if isinstance(event, yaml.NodeEvent))
        found = [value for event in nodes if (value := self.value(event, 0)) is not None]
        if len(found) > 1:
            raise Refused(_("The file holds several YAML documents. Give one."))
        return found[0] if found else None

    def value(self, event: Any, depth: int) -> Any:
        before = self.values
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise _wrong(event, "an alias must come after the end of its anchor")
            value, size = self.anchors[event.anchor]
            self.count(size)
            return value
        self.count(1)
        if isinstance(event, yaml.ScalarEvent):
            self.count(len(event.value) // 100)
            is_plain = not event.style and not (event.tag or "").endswith(":str")
            value = _scalar(event.value) if is_plain else event.value
        elif depth >= MAX_DEPTH:
            raise _too_deep()
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(each, depth + 1) for each in self.members()]
        else:
            value = self.mapping(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = value, self.values - before
        return value

    def mapping(self, depth: int) -> dict[str, Any]:
        pairs, merged = [], dict[str, Any]()
        for key in self.members():
            if not isinstance(key, yaml.ScalarEvent):
                raise _wrong(key, "put this key in quotes")
            value = self.value(next(self.events), depth)
            parts = value if isinstance(value, list) else [value]
            if key.value == "<<" and all(isinstance(part, dict) for part in parts):
                merged = {name: item for part in reversed(parts) for name, item in part.items()} | merged
            else:
                pairs.append((key.value, value))
        return merged | _mapping(pairs)

    def members(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def count(self, values: int) -> None:
        self.values += values
        if self.values > MAX_VALUES:
            raise Refused(_("With its aliases expanded, the document has too many values. Split it."))


def _wrong(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


def _scalar(text: str) -> Any:
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("-+").isdigit() else float(text)
    return _WORDS.get(text.lower(), text)


def _mapping(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if mapping.setdefault(key, value) is not value and mapping[key] != value:
            shown = jsontext.clean_text(key[:100])
            raise Refused(_("The key “%s” is given twice in one place. Remove one.") % shown)
    return mapping


def _too_deep() -> Refused:
    return Refused(_("The document is nested more than %d levels deep.") % MAX_DEPTH)
