"""BM25. The database's own text index finds the passages, and one formula scores them on both databases.

PostgreSQL's ranking functions do not know how rare a word is, and SQLite's counts all bases together.
"""

import base64
import functools
import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection
from django.db.models import Avg, BooleanField, Count, FloatField, QuerySet
from django.db.models.expressions import RawSQL

from agents.features.knowledge.models import Index, Passage, Term
from agents.features.knowledge.text.terms import Terms

K1, B = 1.5, 0.75
MAX_TERMS = 64  # of a question; the rarest count
# Passages are found by the rarest terms, until these stand in so many. The other terms only add to scores.
CANDIDATES = 4000
_MAX_COUNT = 70
_TABLE = "steward_passage"


@functools.lru_cache(50_000)
def _token(index: int, term: str) -> str:
    """Eight characters that every database takes as one word, and that differ from index to index."""
    digest = hashlib.blake2b(f"{index} {term}".encode(), digest_size=5).digest()
    return base64.b32encode(digest).decode().lower()


def columns(index: Index, terms: Iterable[str]) -> dict[str, Any]:
    """Each term's token once, and in `counts` one character for each, after a zero for those it lacks."""
    counted = Counter(terms)
    return {
        "terms": " ".join(_token(index.pk, term) for term in counted),
        "counts": "0" + "".join(chr(ord("0") + min(count, _MAX_COUNT)) for count in counted.values()),
        "length": counted.total(),
    }


def recount(index: Index) -> None:
    """Call it in a transaction."""
    found = index.passages.aggregate(size=Count("pk"), mean_length=Avg("length", default=0))
    Index.objects.filter(pk=index.pk).update(written=0, **found)
    if connection.vendor == "postgresql":
        Term.objects.filter(index=index).delete()
        with connection.cursor() as cursor:
            cursor.execute(
                "INSERT INTO steward_term (index_id, token, passages) SELECT %s, token, count(*) "
                f"FROM {_TABLE}, unnest(string_to_array(terms, ' ')) token WHERE index_id = %s "
                "GROUP BY token HAVING count(*) > 1",
                [index.pk, index.pk],
            )


def _frequencies(index: Index, terms: Iterable[str]) -> dict[str, int]:
    tokens = {_token(index.pk, term): term for term in terms}
    if not tokens:
        return {}
    if connection.vendor == "postgresql":
        found = dict(Term.objects.filter(index=index, token__in=tokens).values_list("token", "passages"))
    else:
        with connection.cursor() as cursor:
            marks = ", ".join(["%s"] * len(tokens))
            cursor.execute(f"SELECT term, doc FROM {_TABLE}_vocabulary WHERE term IN ({marks})", list(tokens))
            found = dict(cursor.fetchall())
    return {term: found.get(token, 0) for token, term in tokens.items()}


class WordQuery:
    """A question's terms, weighed over all the indexes together so that their scores compare."""

    def __init__(self, text: str, indexes: Sequence[Index]) -> None:
        self._found = {index.pk: _frequencies(index, Terms(index.language).of(text)) for index in indexes}
        self._overall = sum(map(Counter, self._found.values()), Counter[str]())
        self._size = sum(index.size for index in indexes)
        self._mean = sum(index.size * index.mean_length for index in indexes) / (self._size or 1) or 100

    def _terms(self, index: Index) -> list[str]:
        """The rarest first. Those that may stand nowhere come last, so that they crowd no other out."""
        found = self._found[index.pk]
        kept = sorted(found, key=lambda term: (found[term] == 0, found[term], term))[:MAX_TERMS]
        return sorted(kept, key=found.__getitem__)

    def _weight(self, term: str) -> float:
        count = max(1, self._overall[term])
        return math.log(1 + (max(self._size - count, 0) + 0.5) / (count + 0.5))

    def score(self, index: Index) -> RawSQL:
        """The SQL holds only tokens and numbers."""
        find, code = ("strpos", "ascii") if connection.vendor == "postgresql" else ("instr", "unicode")
        real = "::float8" if connection.vendor == "postgresql" else ""
        damping = f"({K1 * (1 - B)}{real} + {K1 * B / self._mean}{real} * {_TABLE}.length)"
        parts = [f"0.0{real}"]
        for term in self._terms(index):
            place = f"({find}({_TABLE}.terms, '{_token(index.pk, term)}') + 17) / 9"
            count = f"({code}(substr({_TABLE}.counts, {place}, 1)) - {ord('0')})"
            parts.append(f"{self._weight(term)}{real} * (1 - {damping} / ({count} + {damping}))")
        return RawSQL(" + ".join(parts), [], FloatField())

    def best(self, index: Index, passages: QuerySet[Passage], limit: int) -> list[int]:
        """Among `passages`, which must be the index's own."""
        terms, total = self._terms(index), 0
        rare = []
        for term in terms:
            if total and total + self._found[index.pk][term] > CANDIDATES:
                break
            rare.append(term)
            total += self._found[index.pk][term]
        found: list[int] = []
        # The asker's rights may leave too few of the passages that have the rare terms.
        for wanted in [rare, terms][: 1 + (rare != terms)]:
            if wanted and len(found) < limit:
                ranked = passages.filter(_has_any(index, wanted)).order_by(self.score(index).desc(), "pk")
                found = list(ranked.values_list("pk", flat=True)[:limit])
        return found


def _has_any(index: Index, terms: Sequence[str]) -> RawSQL:
    tokens = [_token(index.pk, term) for term in terms]
    if connection.vendor == "postgresql":
        sql = f"array_to_tsvector(string_to_array({_TABLE}.terms, ' ')) @@ %s::tsquery"
        return RawSQL(sql, [" | ".join(tokens)], BooleanField())
    sql = f"{_TABLE}.id IN (SELECT rowid FROM {_TABLE}_words WHERE {_TABLE}_words MATCH %s)"
    return RawSQL(sql, [" OR ".join(tokens)], BooleanField())
