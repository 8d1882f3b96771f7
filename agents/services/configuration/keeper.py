"""Answers `tools.naming` for every row that can be named, in both apps."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpRequest

from agents.services.configuration.named_rows import moves, names_of, target_of
from agents.services.configuration.renaming import Rename
from agents.services.configuration.used_by import used_by
from tools import naming


class Keeper(naming.Keeper):
    def check(self, stored: Any, row: Any) -> None:
        Rename(stored, row).check()

    def carry(self, stored: Any, row: Any) -> None:
        Rename(stored, row).carry()

    def moves(self, stored: Any, row: Any) -> dict[str, str]:
        return moves(stored, row)

    def uses(self, rows: Sequence[Any], request: HttpRequest) -> dict[str, list[Any]]:
        names = [name for row in rows for name in names_of(row)]
        return used_by(target_of(rows[0]), names, request) if names else {}


naming.keeper = Keeper()
