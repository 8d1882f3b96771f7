"""What a write-back did, or would do."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from django.utils.translation import gettext as _


@dataclass(frozen=True)
class Change:
    """One mapped field. `before` is what the row holds now. Both values are text, for people to read."""

    field: str
    label: str
    before: str
    after: str
    # "kept": it was changed after the row was read, so `after` is not written.
    state: Literal["changed", "same", "kept"]


@dataclass(frozen=True)
class Result:
    """Only with "written" has anything been saved. "unchanged" means that every field is the same or kept."""

    status: Literal["proposed", "written", "unchanged", "refused"]
    changes: Sequence[Change] = ()  # none if it was refused
    error: str = ""  # why it was refused

    @property
    def summary(self) -> str:
        """A sentence or two, which name fields but none of their values."""
        changed, kept = (
            ", ".join(each.label for each in self.changes if each.state == state)
            for state in ("changed", "kept")
        )
        text = {
            "proposed": _("Would change: %s.") % changed,
            "written": _("Written: %s.") % changed,
            "unchanged": _("Nothing to change."),
            "refused": _("Not written. %s") % self.error,
        }[self.status]
        return f"{text} {_('Kept, because it was changed meanwhile: %s.') % kept}" if kept else text

    def as_data(self) -> dict[str, Any]:
        """For a JSON column."""
        return asdict(self)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Result":
        return cls(data["status"], [Change(**each) for each in data["changes"]], data["error"])
