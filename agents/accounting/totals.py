"""Adding to a row of daily totals, whose key is a hash of what it counts."""

import hashlib
from collections.abc import Mapping
from typing import Any

from django.db.models import Model

from tools.plumbing import sql


def add(model: type[Model], identity: Mapping[str, Any], amounts: Mapping[str, Any]) -> None:
    """One query, but for a row's first time. Safe when several workers add to it at once."""
    pk = hashlib.sha256(repr([str(value) for value in identity.values()]).encode()).hexdigest()[:32]
    additions = {name: amount for name, amount in amounts.items() if amount}
    if not sql.update(model, {"pk": pk}, additions, adding=True):
        sql.insert(model(pk=pk, **identity), ignore_conflicts=True)
        sql.update(model, {"pk": pk}, additions, adding=True)
