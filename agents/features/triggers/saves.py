"""Stores a firing in the transaction of the save that causes it.

In autocommit Django sends `post_save` after the row has committed, so a crash could lose the firing. Hence
`save_base` is wrapped instead.
"""

import contextlib
import functools
import inspect
import logging
from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.core.exceptions import ValidationError
from django.db import connection, router, transaction
from django.db.models import Model

from agents import logs
from agents.features.triggers import chains, rows, watched
from agents.features.triggers.models import ROW_EVENTS, Trigger
from tools.sources.django_models import catalog

logger = logging.getLogger("steward.triggers")


def install() -> None:
    save_base = Model.save_base
    signature = inspect.signature(save_base)

    @functools.wraps(save_base)
    def watching(row: Model, *args: Any, **kwargs: Any) -> None:
        # A migration's models belong to another registry.
        if not (row._meta.apps is apps and (models := _watchable(type(row)))):
            return save_base(row, *args, **kwargs)
        given = signature.bind(row, *args, **kwargs).arguments if args else kwargs
        database = given.get("using") or router.db_for_write(type(row), instance=row)
        if given.get("raw") or database != connection.alias or not (labels := watched.among(models)):
            return save_base(row, *args, **kwargs)
        # No block inside another: a receiver's exception would then spoil the host's transaction.
        with contextlib.nullcontext() if connection.in_atomic_block else transaction.atomic():
            earlier = _look_before(row, labels)
            save_base(row, *args, **kwargs)
            for trigger, before in earlier:
                with _harmless(row):
                    _fire(trigger, row, before)
        return None

    Model.save_base = watching  # type: ignore[method-assign, assignment]


@functools.cache
def _watchable(kind: type[Model]) -> dict[str, Any]:
    """The models whose triggers a save of this kind concerns: its own, its parents', and their proxies."""
    models = catalog.exposable_models().items()
    return {label: model for label, model in models if issubclass(kind, model._meta.concrete_model or model)}


@contextlib.contextmanager
def _harmless(row: Model) -> Iterator[None]:
    try:
        with transaction.atomic():
            yield
    except Exception:
        if connection.needs_rollback:  # the transaction is lost, and the save with it
            raise
        logger.exception("A trigger failed on a row of %s, which is saved all the same.", row._meta.label)


def _look_before(row: Model, labels: set[str]) -> list[tuple[Trigger, dict[str, Any] | None]]:
    """The triggers that may fire, each with the watched values as they are stored."""
    found: list[tuple[Trigger, dict[str, Any] | None]] = []
    with _harmless(row):
        for trigger in Trigger.objects.filter(active=True, event__in=ROW_EVENTS, model__in=labels):
            stored = _stored(trigger, row)
            if trigger.event == "change":  # or two saves of the same value could both seem to change it
                stored = stored.select_for_update(no_key=True)
            before = rows.values(stored, trigger.watched)
            if (before is None) == (trigger.event == "create"):
                found.append((trigger, before))
    return found


def _fire(trigger: Trigger, row: Model, before: dict[str, Any] | None) -> None:
    stored = _stored(trigger, row)
    after = rows.values(stored, [*trigger.watched, *trigger.write_back])
    if after is None or (before and before.items() <= after.items()):
        return
    try:
        if not rows.fits(trigger, stored):
            return
        digests = rows.digests(after, trigger.write_back)
    except ValidationError:  # the filter names a field that is gone, so the firing waits for a new one
        digests = None
    chain = chains.behind(logs.current_run())
    firing = chains.firing_of(trigger, chain, model=trigger.model, key=str(after["pk"]), before=digests)
    firing.save(force_insert=True)


def _stored(trigger: Trigger, row: Model) -> Any:
    model = _watchable(type(row))[trigger.model]
    key = getattr(row, model._meta.pk.attname)
    if key is None and (link := row._meta.get_ancestor_link(model._meta.concrete_model)):
        key = getattr(row, link.attname)  # a child that is added to a parent's row
    is_new = key is None or hasattr(key, "resolve_expression")
    return model._base_manager.none() if is_new else rows.stored(model, key)
