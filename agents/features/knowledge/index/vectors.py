"""The passages nearest in meaning: by pgvector where the database has it, and else by comparing all."""

import heapq
from array import array
from itertools import islice

from django.db import connection, transaction
from django.db.models import FloatField, QuerySet
from django.db.models.expressions import RawSQL

from agents.features.knowledge.models import Index, Passage, Vector

CHUNK = 2000
MAX_INDEXED_DIMENSIONS = 4000  # pgvector's limit


def similarities(question: bytes, vectors: list[bytes]) -> list[float]:
    import numpy  # slow to import, and search by words does without it

    query = numpy.frombuffer(question, numpy.float32)
    return (numpy.frombuffer(b"".join(vectors), numpy.float32).reshape(-1, len(query)) @ query).tolist()


def dimensions(embedder: str) -> int:
    """Of the vectors that it has made, or 0."""
    for numbers in Vector.objects.filter(embedder=embedder).values_list("numbers", flat=True)[:1]:
        return len(numbers) // 4
    return 0


def has_pgvector() -> bool:
    """From 0.8 on it keeps looking when rights rule out the nearest."""
    if connection.vendor != "postgresql":
        return False
    with connection.cursor() as cursor:
        cursor.execute("SELECT extversion FROM pg_extension WHERE extname = 'vector'")
        return any([*map(int, version.split(".")[:2])] >= [0, 8] for (version,) in cursor.fetchall())


def nearest(index: Index, passages: QuerySet[Passage], question: bytes, limit: int) -> list[int]:
    embedded = passages.filter(vector__embedder=index.embedder)
    if has_pgvector():
        numbers = array("f", question)
        kind = f"halfvec({len(numbers)})"
        distance = RawSQL(
            f"steward_vector.numbers::{kind} <#> %s::{kind}", [str(numbers.tolist())], FloatField()
        )
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET LOCAL hnsw.iterative_scan = relaxed_order")
            cursor.execute(f"SET LOCAL hnsw.ef_search = {min(2 * limit, 1000)}")
            found = list(embedded.order_by(distance.asc()).values_list("pk", flat=True)[:limit])
        # Its index gives up after a while, which someone who may read few passages must not pay for.
        if len(found) == limit:
            return found
    best: list[tuple[float, int]] = []
    rows = embedded.values_list("pk", "vector__numbers").iterator(CHUNK)
    while chunk := dict(islice(rows, CHUNK)):
        scored = zip(similarities(question, list(map(bytes, chunk.values()))), chunk, strict=True)
        best = heapq.nlargest(limit, [*best, *scored])
    return [key for _, key in best]


def add_missing_indexes() -> None:
    """A chore, so that installing pgvector later is enough. Until one is built, searches compare all."""
    embedders = set(Index.objects.exclude(embedder="").values_list("embedder", flat=True))
    if not (embedders and has_pgvector()):
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT indexname FROM pg_indexes WHERE tablename = 'steward_vector'")
        existing = {name for (name,) in cursor.fetchall()}
        for embedder in embedders:
            name, size = f"steward_near_{embedder}", dimensions(embedder)
            if name not in existing and 0 < size <= MAX_INDEXED_DIMENSIONS:
                cursor.execute(
                    f"CREATE INDEX CONCURRENTLY IF NOT EXISTS {name} ON steward_vector USING hnsw "
                    f"((numbers::halfvec({size})) halfvec_ip_ops) WHERE embedder = '{embedder}'"
                )
