"""Reads YAML or JSON into a tree whose every node knows its line and path."""

import difflib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import yaml
from django.views.decorators.debug import sensitive_variables

from agents.documents import UnreadableFile, decode_text
from agents.errors import Invalid
from tools.plumbing.jsontext import clean_text

MAX_BYTES = 5_000_000
MAX_NODES = 200_000
MAX_DEPTH = 50
NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?\Z")  # as JSON spells one

_TAG = "tag:yaml.org,2002:"
_KINDS = {"map", "seq", "str", "null", "bool", "int", "float", "timestamp", "value"}


class BadFile(Invalid):
    """One line for each problem, starting with its place."""

    def __init__(self, *problems: str) -> None:
        super().__init__("invalid_configuration", "\n".join(problems))
        self.problems = problems


@dataclass(frozen=True)
class Node:
    """`value` is a dict or list of nodes, or a scalar as it was typed. `kind` is what YAML takes it for."""

    value: Any
    kind: str
    line: int
    path: str

    def problem(self, message: str) -> BadFile:
        return BadFile(": ".join(filter(None, [f"line {self.line}", self.path, message])))

    def at(self, key: str) -> "Node":
        """A mapping's value, or for a key that it lacks, the place where that belongs."""
        return self.value.get(key) or Node("", "null", self.line, f"{self.path}.{key}".lstrip("."))

    def items(self) -> list["Node"]:
        if self.kind not in ("seq", "null"):
            raise self.problem("Expected a list, in [brackets] or with a dash before each item.")
        return [] if self.kind == "null" else self.value

    def mapping(self) -> dict[str, "Node"]:
        if self.kind != "map":
            raise self.problem("Expected keys with values, written as key: value.")
        return self.value


def suggest(word: str, known: Iterable[str]) -> str:
    spellings = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), spellings, n=1)
    return f" Did you mean {spellings[close[0]]}?" if close else ""


@sensitive_variables()
def parse(data: bytes) -> Node:
    if len(data) > MAX_BYTES:
        raise BadFile(f"The file is larger than {MAX_BYTES:,} bytes.")
    try:
        text = _json_as_yaml(decode_text(data))
        root = yaml.compose(text, yaml.SafeLoader)
    except UnreadableFile as error:
        raise BadFile(str(error)) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise BadFile(f"line {line}: Remove the control character U+{error.character:04X}.") from None
    except yaml.MarkedYAMLError as error:
        raise BadFile(_syntax_problem(error, text)) from None
    except RecursionError:
        raise BadFile(f"The file is nested more than {MAX_DEPTH} levels deep.") from None
    except (ValueError, OverflowError):
        raise BadFile("The file has a number or a \\U escape that is out of range.") from None
    if root is None:
        raise BadFile("The file is empty.")
    return _Expansion().node(root, root.start_mark.line + 1, "", 0)


def _json_as_yaml(text: str) -> str:
    """JSON is YAML, but for its tabs and a few characters that YAML wants escaped. Lines stay put."""
    if not re.match(r'\s*\{\s*"', text):
        return text
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        raise BadFile(
            f"line {error.lineno}: This is not valid JSON. {error.msg.removesuffix(' at')}."
        ) from None
    text = re.sub(r'"(\s*\n\s*):', r'":\1', text).replace("\t", " ")
    return re.sub("[\x7f-\x9f\u2028\u2029\ufffe\uffff]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _syntax_problem(error: yaml.MarkedYAMLError, text: str) -> str:
    """PyYAML's own text quotes the line, which may hold a key."""
    if pasted := re.search(r"(?m)^ *(- )?(\w+:|-)?\xa0", text):
        line = text.count("\n", 0, pasted.start()) + 1
        return f"line {line}: Replace the no-break space, as pasted from a web page, with a plain space."
    problem = re.sub(r"(alias|anchor|handle) '.*", r"\1", error.problem or "")
    if "'\\t'" in problem:
        problem = "indent with spaces, not tabs"
    elif "'`'" in problem:
        problem = "remove Markdown's ``` lines, or put text that starts with ` in quotes"
    elif "mapping values are not allowed" in problem:
        problem = "check the indentation, and put text that holds a colon in quotes"
    elif "another document" in problem:
        problem = "the file must hold one document, and --- starts another"
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    start = error.context_mark.line + 1 if error.context_mark else line
    began = f" (in what starts on line {start})" if start != line else ""
    return f"line {line}: This is not valid YAML: {problem}{began}."


class _Expansion:
    """Follows aliases and merges, counting as it goes, since a small file can stand for a huge one."""

    def __init__(self) -> None:
        self.nodes = self.characters = 0

    def node(self, source: yaml.Node, line: int, path: str, depth: int) -> Node:
        kind = source.tag.removeprefix(_TAG)
        place = Node(None, kind, line, path)
        self.nodes += 1
        self.characters += len(source.value)
        if self.nodes > MAX_NODES or self.characters > 2 * MAX_BYTES:
            raise place.problem("The file is too large once its aliases are expanded.")
        if depth > MAX_DEPTH:
            raise place.problem(f"This is nested more than {MAX_DEPTH} levels deep, or contains itself.")
        if kind not in _KINDS or isinstance(source, yaml.ScalarNode) == (kind in ("map", "seq")):
            raise place.problem("YAML tags are not supported. Put text that starts with ! in quotes.")
        if isinstance(source, yaml.MappingNode):
            return Node(self._mapping(source, path, depth + 1), "map", line, path)
        if isinstance(source, yaml.SequenceNode):
            items = [
                self.node(item, item.start_mark.line + 1, f"{path}[{index}]", depth + 1)
                for index, item in enumerate(source.value)
            ]
            return Node(items, "seq", line, path)
        if kind == "str" and not getattr(source, "style", None) and NUMBER.match(source.value):
            kind = "float"  # 1e-5, which PyYAML alone takes for text
        return Node(clean_text(source.value), kind, line, path)

    def _mapping(self, source: yaml.Node, path: str, depth: int) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key, value in source.value:
            line = key.start_mark.line + 1
            if key.tag == f"{_TAG}merge":
                for part in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    merged = self.node(part, line, path, depth).mapping() | merged
            elif not isinstance(key, yaml.ScalarNode):
                raise Node(None, "map", line, path).problem("Put text that starts with { or [ in quotes.")
            else:
                name = clean_text(key.value)
                # `api_key:sk-1`, typed without its space, is one key, and must not reach a message whole.
                shown = re.sub(r"(?s)([:=\s]).+", r"\1…", name)[:60]
                node = self.node(value, line, f"{path}.{shown}".lstrip("."), depth)
                if name in own:
                    raise node.problem(f"This key is given twice, first on line {own[name].line}.")
                own[name] = node
        return merged | own
