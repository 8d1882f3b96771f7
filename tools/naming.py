"""Rows that settings name by plain text. `tools` cannot see those settings, so it asks their `keeper`."""

from collections.abc import Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.db import router, transaction
from django.http import HttpRequest


class Keeper:
    """Knows what names a row. `agents` puts its own in the place of this one, which knows of nothing."""

    def check(self, stored: Any, row: Any) -> None:
        """Raises `ValidationError` if what names `stored` could not follow it to the name of `row`."""

    def carry(self, stored: Any, row: Any) -> None:
        """Check, and make it follow. This is called just before the row is saved, in the same transaction."""

    def moves(self, stored: Any, row: Any) -> dict[str, str]:
        """For each name that `stored` gives, the one that `row` gives instead."""
        return {}

    def uses(self, rows: Sequence[Any], request: HttpRequest) -> dict[str, list[Any]]:
        """For a page: what uses each name that these rows give. A name that nothing uses is left out."""
        return {}


keeper = Keeper()


class Named:
    """A mixin for a model: however a row is saved under another name, what names it follows."""

    name_field = "name"

    def full_clean(self: Any, exclude: Any = None, *args: Any, **kwargs: Any) -> None:
        super().full_clean(exclude, *args, **kwargs)  # type: ignore[misc]
        if self.name_field not in (exclude or ()) and (stored := self._before_rename(lock=False)):
            try:
                keeper.check(stored, self)
            except ValidationError as error:
                raise ValidationError({self.name_field: error}) from None

    def save_base(self: Any, *args: Any, **options: Any) -> None:
        database = options.get("using") or router.db_for_write(type(self), instance=self)
        fields = options.get("update_fields")
        # One transaction, or there would be a moment in which the tool has its new name and no rule.
        with transaction.atomic(using=database):
            saves_name = fields is None or self.name_field in fields
            if saves_name and (stored := self._before_rename(lock=True, database=database)):
                keeper.carry(stored, self)
            super().save_base(*args, **options)  # type: ignore[misc]

    def _before_rename(self: Any, lock: bool, database: str | None = None) -> Any:
        """The row as it is stored, if that is under another name."""
        if self.pk is None:
            return None
        rows = type(self)._base_manager.using(database).filter(pk=self.pk)
        stored = (rows.select_for_update() if lock else rows).first()
        renamed = stored and getattr(stored, self.name_field) != getattr(self, self.name_field)
        return stored if renamed else None
