"""A site of its own for each measurement, in a new process."""

import json
import multiprocessing
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.reference import become_a_site

T = TypeVar("T")
Result = tuple[str, float, str, float]


def lines_of(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def on_site(database: str, home: str, function: Callable[..., T], *arguments: Any) -> T:
    """`database` is an address, or empty for SQLite in `home`. `function` gets a superuser first."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_inside, database, home, function, *arguments).result()


def on_new_site(database: str, function: Callable[..., T], *arguments: Any) -> T:
    with tempfile.TemporaryDirectory() as home:
        return on_site(database, home, function, *arguments)


def _inside(database: str, home: str, function: Callable[..., T], *arguments: Any) -> T:
    settings = {"DATABASE_URL": database} if database else {}
    user = become_a_site(
        home, "http://127.0.0.1:9/v1", STEWARD_SETTINGS='{"MAX_RUNS_PER_MINUTE": 100000}', **settings
    )
    return function(user, *arguments)


def add(base: Any, documents: Iterable[tuple[str, str, str]]) -> None:
    """Each is a key, a title and a text, and goes in as it does over REST."""
    from agents.features.knowledge import adding
    from agents.principals import SITE
    from agents.services.access import Actor

    for key, title, text in documents:
        if text.strip() or title.strip():
            adding.add_text(Actor(SITE), base, key, text or title, title=title or "-")


def index(base: Any) -> None:
    """Runs a worker's chore until it has nothing more to start."""
    from agents.features.knowledge.indexing import job

    while threads := job.start_due():
        for thread in threads:
            thread.join()
    if left := base.documents.exclude(status="ready").first():
        raise RuntimeError(f"{left} is {left.status}: {left.error}")
