"""Finds the passages for a question."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import F, Q

from agents.features.knowledge.index import vectors
from agents.features.knowledge.index.words import WordQuery
from agents.features.knowledge.models import Index, KnowledgeBase, Passage

MAX_QUERY_CHARS = 2000
POOL = 100  # passages from each way of ranking
# Words lead, so that a model which does not know the language does little harm.
MEANING = 0.3

Embed = Callable[[Index], bytes | None]  # the question's vector for that index, if it can be had


@dataclass
class Hit:
    document_id: int
    document: str  # its key
    title: str
    headings: str
    page: int | None
    url: str
    text: str
    untrusted: bool
    words: float  # BM25
    similarity: float | None = None
    score: float = 0  # from 0 to 1, comparable within one search

    def described(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("document", "title", "headings", "page", "url", "text")
        }


def search(bases: Sequence[KnowledgeBase], rights: Q, query: str, limit: int, embed: Embed) -> list[Hit]:
    """The best first. `rights` is a condition on passages."""
    by_key = {base.pk: base for base in bases}
    live = Index.objects.filter(base__in=by_key, live=True)
    asked: dict[str, bytes | None] = {"": None}
    while True:
        indexes = list(live.order_by("pk"))
        for index in indexes:
            if index.embedder not in asked:
                asked[index.embedder] = embed(index)
        words = WordQuery(query, indexes)
        found = [
            (hit, float(by_key[index.base_id].min_similarity))
            for index in indexes
            for hit in _candidates(index, rights, words, asked[index.embedder])
        ]
        # An index that was swapped out meanwhile may have lost passages while they were being read.
        if list(live.order_by("pk")) == indexes:
            break
    _fuse([hit for hit, _ in found])
    good = [hit for hit, least in found if hit.words or (hit.similarity or -1) >= least]
    return sorted(good, key=lambda hit: -hit.score)[:limit]


def _candidates(index: Index, rights: Q, words: WordQuery, question: bytes | None) -> list[Hit]:
    # As a sum, so that the database starts from the text index and not from all passages of the base.
    passages = Passage.objects.alias(place=F("index") + 0).filter(rights, place=index.pk)
    keys = set(words.best(index, passages, POOL))
    if question:
        keys.update(vectors.nearest(index, Passage.objects.filter(rights, index=index), question, POOL))
    rows = list(
        passages.filter(pk__in=keys)
        .order_by("pk")
        .values_list(
            *("document", "document__key", "document__title", "headings", "page", "document__url", "text"),
            *("document__untrusted", "document__web__untrusted", "document__rows__untrusted"),
            words.score(index),
            "vector__numbers" if question else "vector",
        )
    )
    hits = [Hit(*row[:7], any(row[7:10]), row[10]) for row in rows]  # type: ignore[call-arg]
    if question:
        embedded = [(hit, row[11]) for hit, row in zip(hits, rows, strict=True) if row[11]]
        values = vectors.similarities(question, [numbers for _, numbers in embedded])
        for (hit, _), value in zip(embedded, values, strict=True):
            hit.similarity = value
    return hits


def _fuse(hits: Sequence[Hit]) -> None:
    """Each score is scaled to the range that these hits span. A hit without a vector goes by its words."""
    most = max((hit.words for hit in hits), default=0) or 1
    known = [hit.similarity for hit in hits if hit.similarity is not None]
    low, high = min(known, default=0), max(known, default=0)
    for hit in hits:
        hit.score = hit.words / most
        if hit.similarity is not None:
            meaning = (hit.similarity - low) / (high - low) if high > low else 1
            hit.score += MEANING * (meaning - hit.score)
