"""Applies a configuration file: all of it or none."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import transaction
from django.views.decorators.debug import sensitive_variables

from agents.errors import StewardError
from agents.principals import SITE
from agents.services.access import Actor
from agents.services.configuration.inventory import Inventory
from agents.services.configuration.references import Reference
from agents.services.configuration.saving import save_master_prompt
from agents.transfer import pruning
from agents.transfer.changes import REMOVED, State, describe
from agents.transfer.document import BadFile, Node, parse, suggest
from agents.transfer.entries import Entry, Problems, read_file
from agents.transfer.exporting import entry_of
from agents.transfer.sections import Section, key_field, sections
from tools import secrets


@sensitive_variables()
def import_configuration(
    data: bytes, *, dry_run: bool = False, prune: bool = False, agreed: Collection[str] | None = None
) -> list[str]:
    """Returns a line for each change, or raises `BadFile`. It checks nobody's rights.

    `agreed` has the lines of a dry run, and nothing is removed that they do not list.
    """
    prompt, entries = read_file(parse(data))
    with transaction.atomic():
        before = State.current()
        if prompt is not None and prompt != before.master_prompt:
            save_master_prompt(Actor(SITE), prompt)
        named = {section.name: _save_section(section, entries[section.name]) for section in sections()}
        _check_names(entries, before)
        if prune:
            pruning.prune(named)
        changes = describe(before, State.current())
        if agreed is not None and any(
            line.startswith(REMOVED) for line in Counter(changes) - Counter(agreed)
        ):
            raise BadFile("Something was added to the site meanwhile, and would be removed too. Try again.")
        transaction.set_rollback(dry_run)
    return changes


def _save_section(section: Section, entries: list[Entry]) -> list[Any]:
    """Returns the primary keys of the entries' rows."""
    entries, stored = _in_order_of_need(section, entries), defaultdict(list)
    for row in section.rows():
        stored[section.identity(entry_of(section, row))].append(row.pk)
    matches = [stored[section.identity(entry.values)] for entry in entries]
    keys = [unclaimed.pop(0) if unclaimed else None for unclaimed in matches]
    # Entries may point at each other, so the new ones are first saved without those links.
    loops = {name: None for name, field in section.fields.items() if field.related_model is section.model}
    problems = Problems()
    for index, entry in enumerate(entries):
        if loops and keys[index] is None:
            with problems.noting():
                keys[index] = _save(section, replace(entry, values=entry.values | loops), None).pk
    problems.raise_any()
    for index, (key, entry) in enumerate(zip(keys, entries, strict=True)):
        with problems.noting():
            keys[index] = _save(section, entry, None if key is None else section.rows().get(pk=key)).pk
    problems.raise_any()
    return keys


def _in_order_of_need(section: Section, entries: list[Entry]) -> list[Entry]:
    places = {entry.values[section.key[0]]: index for index, entry in enumerate(entries)}
    needs = {
        index: [places[name] for name in section.needs(entry.values) if name in places]
        for index, entry in enumerate(entries)
    }
    try:
        return [entries[index] for index in TopologicalSorter(needs).static_order()]
    except CycleError as error:
        circle = [entries[index] for index in reversed(error.args[1])]
        names = " → ".join(entry.values[section.key[0]] for entry in circle)
        raise circle[0].node.problem(f"This would lead back to itself: {names}.") from None


@sensitive_variables()
def _save(section: Section, entry: Entry, row: Any, **parent: Any) -> Any:
    if row is not None and not entry.secrets and entry_of(section, row) == entry.whole():
        return row
    values = {name: _resolve(section, entry, name) for name in section.fields}
    with _placing_errors(entry.node):
        if section.save:
            return section.save(row, entry.values)
        row = row or section.model(**parent)
        sets = {name: values.pop(name) for name, field in section.fields.items() if field.many_to_many}
        values |= {column: secrets.encrypt(secret) for column, secret in entry.secrets.items()}
        for name, value in values.items():
            setattr(row, name, value)
        row.full_clean()
        row.save()
        for name, others in sets.items():
            getattr(row, name).set(others)
        for child in section.children:
            _save_children(child, entry.children[child.name], row)
        if section.check:
            section.check(section.rows().get(pk=row.pk))
    return row


def _save_children(section: Section, entries: list[Entry], parent: Any) -> None:
    """Such a list is one value of its entry, so it ends up just as the file has it."""
    manager = getattr(parent, section.name)
    stored = {section.identity(entry_of(section, row)): row for row in manager.all()}
    wanted = [section.identity(entry.values) for entry in entries]
    kept = [key for key in stored if key in wanted]
    if section.model._meta.ordering == ["pk"] and kept != wanted[: len(kept)]:
        kept = []  # their order is that of their creation
    manager.exclude(pk__in=[stored[key].pk for key in kept]).delete()
    for key, entry in zip(wanted, entries, strict=True):
        _save(section, entry, stored[key] if key in kept else None, **{manager.field.name: parent})


def _resolve(section: Section, entry: Entry, name: str) -> Any:
    field, value, node = section.fields[name], entry.values[name], entry.node.at(name)
    if field.choices and not field.is_relation and value:
        allowed = [str(choice) for choice, _label in field.flatchoices if choice]
        if str(value) not in allowed:
            raise node.problem(f"Choose one of: {', '.join(allowed)}.{suggest(str(value), allowed)}")
    if field.many_to_many:
        return [_find(field.related_model, item.value, item) for item in node.items()]
    if field.is_relation:
        return _find(field.related_model, value, node) if value else None
    return value


def _find(model: Any, key: str, node: Node) -> Any:
    rows, column = model._default_manager, key_field(model)
    if row := rows.filter(**{column: key}).first():
        return row
    if not any(section.model is model for section in sections()):  # an API key, perhaps pasted whole
        raise node.problem(f"The site has no {model._meta.verbose_name} with this {column}.")
    raise _unknown(node, model._meta.verbose_name, key, rows.values_list(column, flat=True))


def _unknown(node: Node, noun: str, name: str, known: Any) -> BadFile:
    return node.problem(f"There is no {noun} {name!r} in the file or on the site.{suggest(name, known)}")


def _check_names(entries: dict[str, list[Entry]], before: State) -> None:
    """Last of all, so that order does not matter. A name that the site already used is let through."""
    problems, inventory = Problems(), Inventory()
    for section in sections():
        stored = [entry for (name, _pk), entry in before.entries.items() if name == section.name]
        for field, target in section.names.items():
            used = {name for row in stored for name in Reference.listed(row[field])}
            for entry in entries[section.name]:
                node = entry.node.at(field)
                for index, name in enumerate(Reference.listed(entry.values[field])):
                    if name not in used and name not in target.names(inventory):
                        place = node.items()[index] if node.kind == "seq" else node
                        problems.add(_unknown(place, target.noun, name, target.names(inventory)))
    problems.raise_any()


@contextmanager
def _placing_errors(node: Node) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        by_field = error.message_dict if hasattr(error, "error_dict") else {NON_FIELD_ERRORS: error.messages}
        places = [
            (node if name == NON_FIELD_ERRORS else node.at(name), each) for name, each in by_field.items()
        ]
        raise BadFile(*(place.problem(" ".join(each)).message for place, each in places)) from None
    except BadFile:
        raise
    except StewardError as error:
        raise node.problem(error.message) from None
