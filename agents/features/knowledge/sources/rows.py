"""One document for each row that fits its source's filter."""

import hashlib
import re
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone, translation
from django.utils.html import escape
from django.utils.text import capfirst

from agents.conf import conf
from agents.features.knowledge import rights
from agents.features.knowledge.adding import MAX_TITLE_CHARS, is_link
from agents.features.knowledge.models import Document, RowSource
from tools.plumbing import jsontext
from tools.plumbing.connections import is_outage
from tools.sources.django_models import values
from tools.sources.django_models.catalog import Column

CHUNK = 500
# The pause after a pass over all rows is so many times what the pass took, within these bounds.
PAUSE_FACTOR, MIN_PAUSE_SECONDS, MAX_PAUSE_SECONDS = 50, 10, 3600
PROSE_CHARS = 200  # a longer value needs no label
_MARKUP = re.compile(r"(?i)</(a|b|div|em|h[1-6]|i|li|p|span|strong|td)>|<br ?/?>")


def pass_over(source: RowSource, go_on: Callable[[], None]) -> timedelta:
    """Catches what sends no signal, such as `QuerySet.update()`. Returns the pause until the next pass."""
    began, copier = time.monotonic(), Copier(source)
    copier.remove_gone(source.documents.all())
    last = None
    while rows := copier.read(**{} if last is None else {"pk__gt": last}):
        go_on()
        copier.store(rows)
        last = rows[-1].pk
    seconds = PAUSE_FACTOR * (time.monotonic() - began)
    return timedelta(seconds=min(max(seconds, MIN_PAUSE_SECONDS), MAX_PAUSE_SECONDS))


def copy_row(source: RowSource, key: Any) -> None:
    """After a row was saved or deleted."""
    copier = Copier(source)
    if rows := copier.read(pk=key):
        copier.store(rows)
    else:
        copier.remove_gone(source.documents.filter(base=source.base_id, key=f"{source.model}:{key}"))


class Copier:
    """Raises `ValidationError` if the source no longer fits its model."""

    def __init__(self, source: RowSource) -> None:
        self.source, exposure = source, source.exposure()
        self.key_column = rights.key_column(exposure)
        self.columns = {f"steward_{i}": exposure.readable[path] for i, path in enumerate(source.paths)}
        database = source._state.db  # not a replica, which may lag
        self.rows = exposure.model._default_manager.using(database).filter(source.condition())

    def read(self, **lookups: Any) -> list[Any]:
        shown = {name: F(column.path) for name, column in self.columns.items()}
        return list(self.rows.filter(**lookups).annotate(**shown).order_by("pk")[:CHUNK])

    def remove_gone(self, documents: QuerySet[Document]) -> None:
        gone = documents.filter(~Exists(self.rows.filter(pk=OuterRef(self.key_column))))
        while keys := list(gone.values_list("pk", flat=True)[:CHUNK]):
            Document.objects.filter(pk__in=keys).only("pk").delete()

    def store(self, rows: Sequence[Any]) -> None:
        source = self.source
        # The text must not depend on whose request saved the row.
        with translation.override(settings.LANGUAGE_CODE), timezone.override(None):
            wanted = {f"{source.model}:{row.pk}": self._content(row) for row in rows}
        documents = Document.objects.filter(base=source.base_id)
        stored = dict(documents.filter(key__in=wanted).values_list("key", "given"))
        changed = {key: content for key, content in wanted.items() if stored.get(key) != content["given"]}
        if not changed:
            return
        with transaction.atomic():
            # Its fields may have been narrowed since these rows were read.
            current = RowSource.objects.select_for_update().filter(pk=source.pk).first()
            if current is None or current.paths != source.paths:
                return
            new = [
                Document(base_id=source.base_id, rows=source, key=key, **changed[key])
                for key in changed
                if key not in stored
            ]
            Document.objects.bulk_create(new, ignore_conflicts=True)
            for key in changed.keys() & stored.keys():
                documents.filter(key=key, rows=source).update(
                    **changed[key], **Document.anew(), updated_at=timezone.now()
                )

    def _content(self, row: Any) -> dict[str, Any]:
        (_, title), *rest = [
            (column, _shown(column, getattr(row, name))) for name, column in self.columns.items()
        ]
        parts = [
            text
            if len(text) > PROSE_CHARS or len(rest) == 1 == int(column.is_free_text)
            else f"{_label(column)}: {text}"
            for column, text in rest
            if text
        ] or [title]
        content: dict[str, Any] = {"title": " ".join(title.split())[:MAX_TITLE_CHARS], "url": _address(row)}
        content["given"] = hashlib.sha256(repr([content, parts]).encode()).hexdigest()
        content |= {"kind": "row", self.key_column: row.pk, "file_name": "row.html"}
        if any(map(_MARKUP.search, parts)):  # a worker reads it, as it does any page
            page = "".join(f"<div>{part}</div>" if _MARKUP.search(part) else _as_html(part) for part in parts)
            return content | {"data": page.encode(), "unread": True}
        return content | {"text": "\n\n".join(parts)[: conf.MAX_FILE_CHARS], "data": None, "unread": False}


def _label(column: Column) -> str:
    return " ".join(str(capfirst(field.verbose_name)) for field in (*column.hops, column.field))


def _shown(column: Column, value: Any) -> str:
    if value is not None and column.field.choices:
        value = dict(column.field.flatchoices).get(value, value)
    value = values.shown(value, None)
    return "" if value is None else value.strip() if isinstance(value, str) else jsontext.dumps(value)


def _as_html(text: str) -> str:
    return "<p>" + escape(text).replace("\n", "<br>") + "</p>"


def _address(row: Any) -> str:
    try:
        address = str(row.get_absolute_url())
    except Exception as error:  # the model has no such method, or this row has no page
        if is_outage(error):
            raise
        return ""
    return address if is_link(address) else ""
