"""Which models have a trigger. Each process keeps the list, so that saving another model costs no query."""

import contextlib
import os
import threading
import time
import weakref
from collections.abc import Iterable
from typing import Any

from django.db import DatabaseError, connection, connections, transaction
from django.db.models.signals import post_delete, post_migrate, post_save
from django.dispatch import receiver

from agents.features.triggers.models import ROW_EVENTS, Trigger
from tools.plumbing.connections import is_outage

REFRESH_SECONDS = 2  # an older list is read again in the background
TRUST_SECONDS = 5  # and one older than this is not used
WAIT_SECONDS = 1


class _Reading:
    def __init__(self) -> None:
        self.began = time.monotonic()
        self.done = threading.Event()
        self.labels: frozenset[str] | None = None

    @property
    def age(self) -> float:
        return time.monotonic() - self.began

    def read(self) -> None:
        rows = Trigger.objects.filter(active=True, event__in=ROW_EVENTS).values_list("model", flat=True)
        try:
            with transaction.atomic() if connection.in_atomic_block else contextlib.nullcontext():
                self.labels = frozenset(rows)
        except DatabaseError as error:
            self.labels = None if is_outage(error) else frozenset()  # there is no table yet

    def read_apart(self) -> None:
        with contextlib.suppress(Exception):  # such as from a test that forbids threads to use the database
            try:
                self.read()
            finally:
                self.done.set()
                connections.close_all()


class _Uncommitted:
    """Lives for as long as Django keeps it for the commit, so a rollback takes it away."""

    def __init__(self, label: str) -> None:
        self.label = label

    def committed(self) -> None:
        _list.read_here()


class _List:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.readings: list[_Reading] = []  # the last two, newest first
        self.uncommitted: weakref.WeakSet[_Uncommitted] = weakref.WeakSet()

    def current(self) -> frozenset[str]:
        if _is_a_test():
            return (self.readings and self.readings[0].labels) or frozenset()
        with self.lock:
            if not self.readings or self.readings[0].age > REFRESH_SECONDS:
                self._read_in_background()
            readings = self.readings
        for reading in readings:
            if reading.labels is not None and reading.age < TRUST_SECONDS:
                return reading.labels
        readings[0].done.wait(WAIT_SECONDS - readings[0].age)
        # Without a second connection, one query here is better than a firing lost.
        return self.read_here() if readings[0].labels is None else readings[0].labels

    def read_here(self) -> frozenset[str]:
        reading = _Reading()
        reading.read()
        reading.done.set()
        with self.lock:
            self.readings = [reading]
        return reading.labels or frozenset()

    def _read_in_background(self) -> None:
        self.readings = [_Reading(), *self.readings[:1]]
        with contextlib.suppress(RuntimeError):  # the process is ending, or has no more threads
            threading.Thread(target=self.readings[0].read_apart, name="steward-watch", daemon=True).start()


_list = _List()
os.register_at_fork(after_in_child=_list.reset)


def among(labels: Iterable[str]) -> set[str]:
    with _list.lock:
        own = [each.label for each in _list.uncommitted]
    return set(labels) & _list.current().union(own)


def _is_a_test() -> bool:
    """Then no other process changes triggers, and another connection would only be in the way."""
    home: Any = connection
    in_memory = home.vendor == "sqlite" and home.is_in_memory_db()
    return in_memory or any(block._from_testcase for block in home.atomic_blocks)


@receiver([post_save, post_delete], sender=Trigger)
def _changed(instance: Trigger, signal: Any, **_: Any) -> None:
    change = _Uncommitted(instance.model if signal is post_save and instance.active else "")
    with _list.lock:
        _list.uncommitted.add(change)
    transaction.on_commit(change.committed, robust=True)


@receiver(post_migrate)
def _migrated(app_config: Any, using: str, **_: Any) -> None:
    """This is also how a test database begins, and how it is emptied."""
    if app_config.label == "steward" and using == connection.alias:
        _list.read_here()
