"""Every encrypted value in the database, whichever app's model holds it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django.apps import apps
from django.views.decorators.debug import sensitive_variables

from tools import secrets


class Stored(NamedTuple):
    model: Any
    pk: Any
    column: str
    token: str

    def __str__(self) -> str:
        row = self.model._base_manager.filter(pk=self.pk).first()
        return f"{self.model._meta.verbose_name} “{row}” ({self.column})"


def all_stored() -> Iterator[Stored]:
    for model in apps.get_models():
        for field in model._meta.local_fields:
            if isinstance(field, secrets.SecretField):
                rows = list(model._base_manager.values_list("pk", field.name))
                yield from (Stored(model, pk, field.name, token) for pk, token in rows if token)


def is_readable(stored: Stored) -> bool:
    try:
        secrets.decrypt(stored.token)
    except secrets.SecretUnreadable:
        return False
    return True


@sensitive_variables()
def rotate() -> tuple[int, list[Stored]]:
    """Encrypt everything with the first key. Returns how many, and those that no key opens."""
    count, unreadable = 0, []
    for stored in all_stored():
        if not is_readable(stored):
            unreadable.append(stored)
            continue
        # A secret that someone has changed meanwhile stays as they entered it.
        unchanged = stored.model._base_manager.filter(pk=stored.pk, **{stored.column: stored.token})
        count += unchanged.update(**{stored.column: secrets.encrypt(secrets.decrypt(stored.token))})
    return count, unreadable
