"""nDCG@10 on public sets, with one set of defaults. A document ranks by its best passage."""

import csv
import math
import statistics
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.environments import python_for
from benchmarks.retrieval import site
from tests.support.services import Postgres, end_process

# The language, and the targets by words alone and with vectors.
SETS = {
    "scifact": ("en", 0.675, None),
    "cranfield": ("en", 0.37, 0.41),
    "facqa-id": ("id", 0.84, 0.83),
    "xquad-zh": ("zh", 0.95, None),
    "xquad-th": ("th", 0.93, None),
}


def measure(folder: Path, *, with_vectors: bool) -> Iterator[site.Result]:
    with Postgres() as postgres, _embedding_server(with_vectors) as server:
        for database, address in (("SQLite", ""), ("PostgreSQL", postgres.create_database())):
            for name, method, value, target in site.on_new_site(address, _all_sets, folder, server):
                yield f"nDCG@10 of {name} by {method}, on {database}", value, ">=", target


@contextmanager
def _embedding_server(wanted: bool) -> Iterator[str]:
    if not wanted:
        yield ""
        return
    python = python_for("minilm", ["huggingface-hub", "numpy", "onnxruntime==1.32.0", "tokenizers==0.22.1"])
    process = subprocess.Popen(
        [python, "-P", Path(__file__).with_name("minilm.py")], stdout=subprocess.PIPE, text=True
    )
    try:
        assert process.stdout
        if not (address := process.stdout.readline().strip()):
            raise RuntimeError("The embedding server did not start.")
        yield address
    finally:
        end_process(process)


def _all_sets(user: Any, folder: Path, server: str) -> list[tuple[str, str, float, float]]:
    """All sets share one database, as a site's bases do."""
    from agents.features.knowledge.models import KnowledgeBase
    from agents.models import Preset, Provider

    results = []
    provider = Provider.objects.create(name="minilm", base_url=server)
    preset = Preset.objects.create(
        key="minilm", provider=provider, model="all-MiniLM-L6-v2", input_price=0, output_price=0
    )
    for name, (language, by_words, with_vectors) in SETS.items():
        base = KnowledgeBase.objects.create(name=name, language=language)
        corpus = site.lines_of(folder / name / "corpus.jsonl")
        site.add(base, ((each["_id"], each.get("title", ""), each["text"]) for each in corpus))
        site.index(base)
        results.append((name, "words", _ndcg(user, base, folder / name), by_words))
        if server and with_vectors:
            base.embedding_preset = preset
            base.save()
            site.index(base)
            results.append((name, "words and vectors", _ndcg(user, base, folder / name), with_vectors))
    return results


def _ndcg(user: Any, base: Any, folder: Path) -> float:
    from agents.features.knowledge.asking import ask
    from agents.services.access import Actor

    labels: dict[str, dict[str, int]] = defaultdict(dict)
    for query, document, score in list(
        csv.reader((folder / "qrels.tsv").read_text().splitlines(), delimiter="\t")
    )[1:]:
        if int(score) > 0:
            labels[query][document] = int(score)
    values = []
    for question in site.lines_of(folder / "queries.jsonl"):
        if relevant := labels.get(question["_id"]):
            found = ask(Actor(user), base, question["text"], 50)
            if found.words_only:
                raise RuntimeError(found.words_only)
            ranked = dict.fromkeys(hit.document for hit in found.hits)
            values.append(
                _gain([relevant.get(key, 0) for key in ranked])
                / _gain(sorted(relevant.values(), reverse=True))
            )
    return statistics.mean(values)


def _gain(scores: list[int]) -> float:
    return sum(score / math.log2(rank + 2) for rank, score in enumerate(scores[:10]))
