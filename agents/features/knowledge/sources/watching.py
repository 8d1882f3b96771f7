"""Notices when a row of a source's model is saved or deleted. Other models pay nothing for it.

A process learns which models those are while it serves requests or work. In any other, such as a shell,
changes are left to the pass over all rows.
"""

import functools
from typing import Any

from django.apps import apps
from django.db import transaction
from django.db.models import Model
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from agents import engine
from agents.features.knowledge.models import RowSource
from agents.features.knowledge.sources import rows

REFRESH_SECONDS = 10


@receiver([post_save, post_delete], sender=RowSource)
def refresh(**_: Any) -> None:
    labels = set(RowSource.objects.values_list("model", flat=True))
    tables = {model._meta.concrete_model for model in apps.get_models() if model._meta.label in labels}
    for model in apps.get_models():  # a proxy or a subclass sends its own signals
        for signal in (post_save, post_delete):
            if any(table and issubclass(model, table) for table in tables):
                signal.connect(_changed, sender=model)
            else:
                signal.disconnect(_changed, sender=model)


_chore = engine.Chore(refresh, REFRESH_SECONDS)


def refresh_if_due(**_: Any) -> None:
    """On a thread, so that no request waits for it."""
    _chore.start_if_due()


def _changed(sender: type[Model], instance: Model, using: str, **_: Any) -> None:
    copy = functools.partial(_copy, sender, instance.pk)
    # After the commit, and apart from it: a fault here must not break the host's save.
    transaction.on_commit(functools.update_wrapper(copy, _copy), using, robust=True)


def _copy(sender: type[Model], key: Any) -> None:
    tables = {model._meta.label: model._meta.concrete_model or model for model in apps.get_models()}
    labels = [label for label, table in tables.items() if issubclass(sender, table)]
    for source in RowSource.objects.filter(model__in=labels):
        rows.copy_row(source, key)
