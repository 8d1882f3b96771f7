"""Checks the shape of a file, without the database, and reads it into entries."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from agents.transfer import values
from agents.transfer.document import BadFile, Node, suggest
from agents.transfer.sections import VERSION, Section, sections

MAX_PROBLEMS = 20


@dataclass
class Entry:
    node: Node
    values: dict[str, Any]  # of every field: one that the file leaves out has its default
    secrets: dict[str, str] = field(default_factory=dict, repr=False)
    children: dict[str, list["Entry"]] = field(default_factory=dict)

    def whole(self) -> dict[str, Any]:
        return self.values | {name: [each.whole() for each in rows] for name, rows in self.children.items()}


class Problems:
    """Gathers what is wrong, so that one attempt reports more than the first mistake."""

    def __init__(self) -> None:
        self.found: list[str] = []

    def add(self, error: BadFile) -> None:
        self.found += error.problems
        if len(self.found) >= MAX_PROBLEMS:
            raise BadFile(*self.found[:MAX_PROBLEMS], "There may be more problems.")

    @contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except BadFile as error:
            self.add(error)

    def raise_any(self) -> None:
        if self.found:
            raise BadFile(*self.found)


def read_file(root: Node) -> tuple[str | None, dict[str, list[Entry]]]:
    """The master prompt, if the file has one, and the entries of each section."""
    given, problems, prompt = root.mapping(), Problems(), None
    if "version" in given and (version := values.whole_number(given["version"])) != VERSION:
        advice = "Upgrade Steward to import it." if version > VERSION else f"Write version: {VERSION}."
        raise given["version"].problem(
            f"The file has version {version}, and this Steward reads {VERSION}. {advice}"
        )
    _refuse_unknown(root, ["version", "master_prompt", *(section.name for section in sections())], problems)
    if "master_prompt" in given:
        with problems.noting():
            prompt = values.text(given["master_prompt"])
    entries = {section.name: _read_list(section, root.at(section.name), problems) for section in sections()}
    problems.raise_any()
    return prompt, entries


def _read_list(section: Section, node: Node, problems: Problems) -> list[Entry]:
    entries: list[Entry] = []
    with problems.noting():
        entries = [entry for item in node.items() if (entry := _read_entry(section, item, problems))]
    seen: dict[tuple[str, ...], Entry] = {}
    for entry in entries:
        first = seen.setdefault(section.identity(entry.values), entry)
        if first is not entry and not section.repeatable:
            name = " ".join(section.identity(entry.values))
            message = f"{name} is given twice, first on line {first.node.line}."
            problems.add(entry.node.at(section.key[0]).problem(message))
    chosen = [entry.node.at(section.only_one) for entry in entries if entry.values.get(section.only_one)]
    for other in chosen[1:]:
        problems.add(other.problem(f"Only one can be {section.only_one}, and line {chosen[0].line} has one."))
    return entries


def _read_entry(section: Section, node: Node, problems: Problems) -> Entry | None:
    """None if it has a problem."""
    entry, earlier = Entry(node, {}), len(problems.found)
    if node.kind != "map":
        problems.add(node.problem(f"Expected keys with values, such as {section.key[0]}: …"))
        return None
    known = [*section.fields, *section.secrets, *(child.name for child in section.children)]
    _refuse_unknown(node, known, problems)
    for name, each in section.fields.items():
        with problems.noting():
            if name not in node.value and values.is_required(each):
                raise node.at(name).problem("This key is missing.")
            if name in section.names and name in node.value and values.default(each) == []:
                entry.values[name] = [values.text(item) for item in node.at(name).items()]
            else:
                given = name in node.value
                entry.values[name] = values.read(each, node.at(name)) if given else values.default(each)
    for name, column in section.secrets.items():
        with problems.noting():
            if secret := values.text(node.at(name)).strip():
                entry.secrets[column] = secret
    for child in section.children:
        entry.children[child.name] = _read_list(child, node.at(child.name), problems)
    return entry if len(problems.found) == earlier else None


def _refuse_unknown(node: Node, known: Collection[str], problems: Problems) -> None:
    for name, value in node.mapping().items():
        if name not in known:
            hint = suggest(name, known) or f" The keys here are: {', '.join(known)}."
            problems.add(value.problem(f"Unknown key.{hint}"))
