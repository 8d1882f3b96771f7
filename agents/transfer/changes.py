"""Says what an import did, by comparing the configuration before and after it."""

from dataclasses import dataclass
from typing import Any

from agents.transfer.exporting import entry_of, master_prompt
from agents.transfer.sections import Section, sections
from tools import secrets

REMOVED = "Removed"


@dataclass(frozen=True)
class State:
    master_prompt: str
    entries: dict[tuple[str, Any], dict[str, Any]]  # by section and primary key

    @classmethod
    def current(cls) -> "State":
        entries = {
            (section.name, row.pk): entry_of(section, row)
            | {name: getattr(row, column) for name, column in section.secrets.items()}
            for section in sections()
            for row in section.rows()
        }
        return cls(master_prompt(), entries)


def describe(before: State, after: State) -> list[str]:
    lines = ["Changed the master prompt"] if before.master_prompt != after.master_prompt else []
    by_name = {section.name: section for section in sections()}
    for place, new in after.entries.items():
        lines += _describe_row(by_name[place[0]], before.entries.get(place), new)
    gone = (place for place in before.entries if place not in after.entries)
    return lines + [f"{REMOVED} {title(by_name[place[0]], before.entries[place])}" for place in gone]


def title(section: Section, entry: dict[str, Any]) -> str:
    return " ".join([str(section.model._meta.verbose_name), *filter(None, section.identity(entry))])


def _describe_row(section: Section, old: dict[str, Any] | None, new: dict[str, Any]) -> list[str]:
    row = title(section, new)
    if old is None:
        return [f"Created {row}"]
    differing = [name for name in new if new[name] != old[name]]
    cleared = [name for name in differing if name in section.secrets and not new[name]]
    same = [name for name in differing if name in section.secrets and _same_secret(old[name], new[name])]
    changed = [name for name in differing if name not in cleared + same]
    lines = [f"Changed {row}: {', '.join(changed)}"] if changed else []
    return lines + [
        f"Cleared the {name} of {row}, as its address changed. Enter it again." for name in cleared
    ]


def _same_secret(old: str, new: str) -> bool:
    try:
        return secrets.decrypt(old) == secrets.decrypt(new)
    except secrets.SecretUnreadable:
        return False
