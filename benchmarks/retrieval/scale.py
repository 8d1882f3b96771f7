"""Indexing 10,000 and 100,000 passages, and searching the larger beside PostgreSQL's own ranking."""

import os
import random
import re
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psycopg

from benchmarks.reference import resident_mb
from benchmarks.retrieval import site
from tests.support.services import Postgres

SMALL, LARGE = 10_000, 100_000
SECTIONS = 10  # of a document, each of which becomes one passage
ENGLISH = ("scifact", "cranfield", "xquad-en")
QUESTIONS_EACH = 60

ANY_WORD = """
    SELECT id, text
    FROM plain, CAST(replace(plainto_tsquery('english', %s)::text, '&', '|') AS tsquery) AS asked
    WHERE words @@ asked ORDER BY ts_rank(words, asked, 1) DESC LIMIT 10
"""


def documents(folder: Path, passages: int) -> Iterator[tuple[str, str, str]]:
    """Real sentences in new company. Each section also has a reference number, as catalogues do."""
    texts = (each["text"] for name in ENGLISH for each in site.lines_of(folder / name / "corpus.jsonl"))
    sentences = [
        each
        for text in texts
        for each in re.split(r"(?<=\.) ", " ".join(text.split()))
        if 30 < len(each) < 230
    ]
    chance = random.Random(1)
    for number in range(passages // SECTIONS):
        sections = (
            f"# Part {part}\n\nRef X{number}Y{part}. "
            + " ".join(sentences[start : start + 3] + sentences[other : other + 3])
            for part in range(SECTIONS)
            for start, other in [chance.sample(range(len(sentences) - 3), 2)]
        )
        yield str(number), f"Report {number}", "\n\n".join(sections)


def measure(folder: Path) -> Iterator[site.Result]:
    with Postgres() as postgres:
        plain = postgres.create_database()
        _fill_plain_table(plain, folder)
        for database in ("SQLite", "PostgreSQL"):
            costs = {}
            for size in (SMALL, LARGE):
                address = "" if database == "SQLite" else postgres.create_database()
                with tempfile.TemporaryDirectory() as home:
                    site.on_site(address, home, _add, folder, size)
                    costs[size] = site.on_site(address, home, _index)
                    if size == LARGE:
                        times = site.on_site(address, home, _search, folder, plain)
            for name, summary in (("median", statistics.median), ("mean", statistics.mean)):
                ours, theirs = (summary(each) for each in zip(*times, strict=True))
                yield (
                    f"A search on {database}, {name} ({ours:.0f} ms against {theirs:.0f} for ts_rank)",
                    ours / theirs,
                    "<=",
                    1,
                )
            for measured, small, large in zip(
                ("ms a passage", "the worker's MB"), costs[SMALL], costs[LARGE], strict=True
            ):
                yield (
                    f"Indexing on {database}, {measured} ({large:.3g} against {small:.3g})",
                    large / small,
                    "<=",
                    1.5,
                )


def _fill_plain_table(address: str, folder: Path) -> None:
    with psycopg.connect(address, autocommit=True) as connection, connection.cursor() as cursor:
        words = "tsvector GENERATED ALWAYS AS (to_tsvector('english', text)) STORED"
        cursor.execute(f"CREATE TABLE plain (id serial, words {words}, text text)")
        with cursor.copy("COPY plain (text) FROM STDIN") as copy:
            for _, title, text in documents(folder, LARGE):
                for section in text.split("# Part ")[1:]:
                    copy.write_row([f"{title} Part {section}"])
        cursor.execute("CREATE INDEX ON plain USING gin (words)")
        cursor.execute("VACUUM ANALYZE plain")


def _add(user: Any, folder: Path, size: int) -> None:
    from agents.features.knowledge.models import KnowledgeBase

    site.add(KnowledgeBase.objects.create(name="large"), documents(folder, size))


def _index(user: Any) -> tuple[float, float]:
    """The peak of memory is counted from here, past the migrations' own."""
    from agents.features.knowledge.models import KnowledgeBase, Passage

    Path("/proc/self/clear_refs").write_text("5")
    began = time.perf_counter()
    site.index(KnowledgeBase.objects.get())
    return (time.perf_counter() - began) * 1000 / Passage.objects.count(), resident_mb(os.getpid(), "VmHWM")


def _search(user: Any, folder: Path, plain: str) -> list[tuple[float, float]]:
    """The two take turns, each on its second pass over the questions."""
    from django.db import connection

    from agents.features.knowledge.asking import ask
    from agents.features.knowledge.models import KnowledgeBase
    from agents.services.access import Actor

    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # as the other table has had
    base, times = KnowledgeBase.objects.get(), []
    questions = [
        each["text"]
        for name in ENGLISH
        for each in site.lines_of(folder / name / "queries.jsonl")[:QUESTIONS_EACH]
    ]
    with psycopg.connect(plain, autocommit=True) as other:
        for question in questions * 2:
            began = time.perf_counter()
            found = ask(Actor(user), base, question, 10).hits
            between = time.perf_counter()
            if other.execute(ANY_WORD, [question]).fetchall() and not found:
                raise RuntimeError(f"Nothing was found for: {question}")
            times.append(((between - began) * 1000, (time.perf_counter() - between) * 1000))
    return times[len(questions) :]
