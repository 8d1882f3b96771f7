"""Indexes some documents of a base. Each one's passages are replaced in one transaction, or not at all."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from hashlib import sha256
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.errors import Invalid
from agents.features.knowledge import embedding
from agents.features.knowledge.embedding import NoVectors
from agents.features.knowledge.index import words
from agents.features.knowledge.indexing import reading
from agents.features.knowledge.models import Document, Index, Passage, Vector
from agents.features.knowledge.sources.web import NotFetched
from agents.features.knowledge.text.splitting import Piece, split
from agents.features.knowledge.text.terms import Terms
from agents.principals import SITE
from agents.services.access import Actor
from tools.plumbing import jsontext
from tools.plumbing.connections import is_outage

logger = logging.getLogger("steward.knowledge")

TEXTS_AT_ONCE = 32  # the most that some servers take
PAUSES = [5, 30, 120, 600]  # seconds before each further attempt, if the cause may pass
CHUNK = 500


@dataclass
class _Work:
    document: Document
    digest: str = ""
    pieces: list[Piece] = field(default_factory=list)
    indexes: Sequence[Index] = ()  # those that need its passages
    error: str = ""
    may_pass: bool = False
    is_whole: bool = True  # it has all its vectors

    @property
    def texts(self) -> list[str]:
        return [piece.with_context(self.document.title) for piece in self.pieces]


class Indexer:
    def __init__(self, go_on: Callable[[], None]) -> None:
        """`go_on` renews the claim, and raises if it is lost."""
        self.go_on = go_on
        self.indexes: Sequence[Index] = ()  # the newest last
        self._terms: dict[str, Terms] = {}
        self._down: dict[str, NoVectors] = {}  # so that a thousand documents do not each wait for a timeout

    def index(self, documents: Sequence[Document]) -> None:
        works = [self._prepare(document) for document in documents]
        if self.indexes[-1].embedder:
            with suppress(NoVectors):  # together if possible, and then each alone to see whose fault it is
                self._embed([text for work in works for text in work.texts] if len(works) > 1 else [])
            for work in works:
                self._embed_one(work)
        passages = {
            work.document.pk: [p for index in work.indexes for p in self._passages(work, index)]
            for work in works
        }
        with transaction.atomic():
            self.go_on()
            kept = [work for work in works if self._close(work)]
            for index in self.indexes:
                outdated = [work.document.pk for work in kept if index in work.indexes]
                Passage.objects.alias(place=F("index") + 0).filter(
                    place=index.pk, document__in=outdated
                ).delete()
            new = Passage.objects.bulk_create([p for work in kept for p in passages[work.document.pk]], CHUNK)
            Index.objects.filter(pk__in=[each.pk for each in self.indexes]).update(
                written=F("written") + len(new)
            )

    def _prepare(self, document: Document) -> _Work:
        work = _Work(document)
        try:
            if document.unread:
                reading.read(document)
                self.go_on()
        except Invalid as error:
            work.error = error.message
        except NotFetched as error:
            work.error, work.may_pass = str(error), error.may_pass
        except Exception as error:
            if is_outage(error):
                raise
            logger.exception("The document %s could not be read.", document.pk)
            work.error = (
                _("Reading it failed unexpectedly (%s). The server's log has more.") % type(error).__name__
            )
        if work.error and document.kind != "file" and not work.may_pass:
            document.text = ""  # its old text is no longer what the page or the row says
        document.title = jsontext.clean_text(document.title)
        work.digest = _digest(document.title, document.text)
        if work.digest != document.indexed:
            work.indexes = self.indexes
        elif document.indexed_in != self.indexes[-1].pk:
            work.indexes = self.indexes[-1:]
        if work.indexes:
            work.pieces = list(split(document.text))
            document.passage_count = len(work.pieces)
        return work

    def _embed_one(self, work: _Work) -> None:
        row = Document.objects.filter(pk=work.document.pk, revision=work.document.revision)
        texts = work.texts
        try:
            for start in range(0, len(texts), TEXTS_AT_ONCE):
                # This also notices that the document was changed or deleted, before more is paid for it.
                if start and not row.update(passage_count=len(texts), embedded_count=start):
                    return
                self._embed(texts[start : start + TEXTS_AT_ONCE])
        except NoVectors as error:
            work.is_whole, work.may_pass = False, work.may_pass or error.may_pass
            work.error = (
                f"{work.error} {_('It is found by its words only, as embedding failed:')} {error}".strip()
            )

    def _embed(self, texts: Sequence[str]) -> None:
        index = self.indexes[-1]
        wanted = {_digest(index.embedder, text): text for text in texts}
        have = _stored(list(wanted))
        missing = [key for key in wanted if key not in have]
        for start in range(0, len(missing), TEXTS_AT_ONCE):
            keys = missing[start : start + TEXTS_AT_ONCE]
            if index.embedder in self._down:
                raise self._down[index.embedder].with_traceback(None)
            self.go_on()

            def keep(found: list[bytes], keys: list[str] = keys) -> None:
                rows = (
                    Vector(key, index.embedder, numbers) for key, numbers in zip(keys, found, strict=True)
                )
                Vector.objects.bulk_create(rows, ignore_conflicts=True)

            try:
                embedding.in_own_run(
                    Actor(SITE), embedding.INDEXING, index, [wanted[key] for key in keys], keep
                )
            except NoVectors as error:
                if not error.is_about_text:
                    self._down[index.embedder] = error
                raise

    def _passages(self, work: _Work, index: Index) -> list[Passage]:
        """An index that is on its way out gets only the vectors that are there already."""
        if index.language not in self._terms:
            self._terms[index.language] = Terms(index.language)
        texts = work.texts
        keys = [_digest(index.embedder, text) for text in texts]
        have = _stored(keys) if index.embedder else ()
        return [
            Passage(
                index=index,
                document_id=work.document.pk,
                vector_id=key if key in have else None,
                **piece._asdict(),
                **words.columns(index, self._terms[index.language].of(text)),
            )
            for piece, text, key in zip(work.pieces, texts, keys, strict=True)
        ]

    def _close(self, work: _Work) -> bool:
        """False if the document has been changed or deleted meanwhile."""
        document = work.document
        changes: dict[str, Any] = {
            "status": "failed" if work.error else "ready",
            "due_at": None,
            "attempts": 0,
        }
        if work.error and work.may_pass and document.attempts < len(PAUSES):
            due_at = timezone.now() + timedelta(seconds=PAUSES[document.attempts])
            changes = {"status": "queued", "due_at": due_at, "attempts": document.attempts + 1}
        changes |= {name: getattr(document, name) for name in ("title", "text", "unread", "passage_count")}
        changes |= {} if document.unread else {"data": None}
        changes |= {"error": jsontext.clean_text(work.error), "indexed": work.digest, "embedded_count": 0}
        changes["indexed_in"] = self.indexes[-1].pk if work.is_whole else None
        return bool(Document.objects.filter(pk=document.pk, revision=document.revision).update(**changes))


def _digest(*parts: str) -> str:
    return sha256("\0".join(parts).encode()).hexdigest()[:32]


def _stored(keys: Sequence[str]) -> set[str]:
    chunks = (keys[start : start + CHUNK] for start in range(0, len(keys), CHUNK))
    return {
        key for chunk in chunks for key in Vector.objects.filter(pk__in=chunk).values_list("pk", flat=True)
    }
