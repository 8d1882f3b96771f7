"""Removes what a file no longer names, unless something that stays needs it."""

from collections.abc import Collection, Mapping
from typing import Any

from django.db.models import ProtectedError

from agents.models import Preset
from agents.services.configuration import used_by
from agents.services.configuration.inventory import Inventory
from agents.services.configuration.providers import preset_settings
from agents.services.configuration.references import Target, all_references
from agents.transfer.changes import State, title
from agents.transfer.document import BadFile
from agents.transfer.sections import Section, sections


def prune(named: Mapping[str, Collection[Any]]) -> None:
    """`named` has the primary keys that stay, by section. The caller's transaction undoes a refusal."""
    before, inventory = State.current(), Inventory()
    essential = [each for each in all_references() if each.essential]
    known: dict[Target, set[str]] = {each.target: set(each.target.names(inventory)) for each in essential}
    problems = []
    for section in reversed(sections()):
        for row in section.rows().filter(section.exported).exclude(pk__in=named[section.name]):
            name = title(section, before.entries[section.name, row.pk])
            problems += [f"The {name} cannot be removed. {reason}" for reason in _remove(section, row)]
    after, inventory = State.current(), Inventory()
    for section in sections():
        for pk in named[section.name]:
            if (entry := before.entries[section.name, pk]) != after.entries.get((section.name, pk)):
                problems.append(f"The {title(section, entry)} needs something that the file leaves out.")
    for reference in essential:
        gone = known[reference.target] - reference.target.names(inventory).keys()
        for use in reference.uses(inventory, gone):
            name = f"{reference.target.noun} {use.name}"
            problems.append(f"The {name} cannot be removed. It is used by {used_by.describe(use)}.")
    if problems:
        raise BadFile(*problems, "Add what is needed to the file, or remove what needs it.")


def _remove(section: Section, row: Any) -> list[str]:
    """Returns the reasons against it, if there are any."""
    if isinstance(row, Preset):
        active = ["It is the active preset."] if row.active else []
        if reasons := [*active, *preset_settings(row)]:
            return reasons
    try:
        section.remove(row)
    except ProtectedError as error:
        users = (f"the {each._meta.verbose_name} {each}" for each in error.protected_objects)
        return [f"It is used by {', '.join(sorted(users))}."]
    return []
