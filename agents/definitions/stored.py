"""Settings as a run stores them, in a form that other releases can read during a rolling deploy."""

from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any, ClassVar, Self


class Stored:
    """For a dataclass. A new field goes at the end, and has a default."""

    # Workers of the first release need every field up to this one, and fail a run that has any other.
    last_of_first_release: ClassVar[str]
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def as_data(self) -> dict[str, Any]:
        """A field that came later is left out while it holds its default."""
        data = dict(vars(self))
        for field in reversed(fields(self)):
            if field.name == self.last_of_first_release:
                break
            default = field.default if field.default_factory is MISSING else field.default_factory()
            if data[field.name] in (default, [] if default == () else default):  # rows give lists for tuples
                del data[field.name]
        return data

    @classmethod
    def from_data(cls, values: Mapping[str, Any]) -> Self:
        """Without the fields that this release does not know."""
        return cls(**{name: value for name, value in values.items() if name in cls.__dataclass_fields__})

    @classmethod
    def unknown_fields(cls, values: Mapping[str, Any]) -> set[str]:
        return values.keys() - cls.__dataclass_fields__.keys()
