"""`steward knowledge`."""

import time
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db.models import Q

from agents.errors import StewardError
from agents.features.knowledge import adding, asking, rights
from agents.features.knowledge.indexing import job
from agents.features.knowledge.models import Document, KnowledgeBase
from agents.features.knowledge.models.documents import LARGE
from agents.management.accounts import find_user
from agents.management.terminal import inert
from agents.principals import SITE
from agents.services.access import Actor

HELP = "Add files to a knowledge base, or search it."
LITTER = ("Thumbs.db", "desktop.ini", "__MACOSX")  # what file managers leave in folders


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add = actions.add_parser("add", help="Add or update files and folders, and wait until they can be found.")
    add.add_argument("name", help="of the knowledge base")
    add.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    search = actions.add_parser("search", help="Print the best passages.")
    search.add_argument("name", help="of the knowledge base")
    search.add_argument("query", nargs="+")
    search.add_argument("--limit", type=int, choices=range(1, 51), default=5, metavar="N")
    search.add_argument("--user", help="search with this user's rights (default: the first superuser)")


def handle(command: BaseCommand, *, action: str, name: str, **options: Any) -> None:
    if not (base := KnowledgeBase.objects.filter(name=name).first()):
        names = ", ".join(KnowledgeBase.objects.values_list("name", flat=True)) or "none yet"
        raise CommandError(
            f"There is no knowledge base {name!r}. Add it in the admin or by import. There are: {names}."
        )
    if action == "add":
        _add(command, base, options["paths"])
        return
    actor = Actor(find_user(options["user"]))
    if not rights.bases_for(actor.principal, pk=base.pk):
        raise CommandError(f"{actor.user} is not in the audience of {name}.")
    found = asking.ask(actor, base, " ".join(options["query"]), options["limit"])
    if found.words_only:
        command.stderr.write(inert(f"Only words were compared. {found.words_only}"))
    for hit in found.hits:
        place = ", ".join(filter(None, [hit.document, hit.headings, f"page {hit.page}" if hit.page else ""]))
        command.stdout.write(inert(f"{hit.score:.2f}  {hit.title} ({place})\n{hit.text}\n\n"))
    if not found.hits:
        command.stdout.write("No passage matches.")


def _files(paths: list[Path]) -> Iterator[tuple[str, Path]]:
    for path in paths:
        if not path.exists():
            raise CommandError(f"There is no file or folder {path}.")
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            key = file.relative_to(path if path.is_dir() else path.parent)
            is_litter = any(part.startswith((".", "~$")) or part in LITTER for part in key.parts)
            if file == path or (file.is_file() and not is_litter):
                yield key.as_posix(), file


def _add(command: BaseCommand, base: KnowledgeBase, paths: list[Path]) -> None:
    files: dict[str, Path] = {}
    for key, file in _files(paths):
        if not files.setdefault(key, file).samefile(file):
            raise CommandError(
                f"{files[key]} and {file} would both have the key {key}. Add the folder above them."
            )
    if not files:
        raise CommandError("There are no files in that folder.")
    waiting, failed = set(), 0
    for key, file in files.items():
        try:
            adding.check_size(key, file.stat().st_size)
            waiting.add(adding.add_file(Actor(SITE), base, key, file.read_bytes()).pk)
        except (StewardError, OSError) as error:
            failed += 1
            command.stderr.write(inert(f"{key}: {getattr(error, 'message', error)}"))
    for count, document in enumerate(_as_they_end(waiting), failed + 1):
        failed += bool(document.error)
        outcome = (
            document.error or f"ready, {document.passage_count} passage{'s' * (document.passage_count != 1)}"
        )
        (command.stderr if document.error else command.stdout).write(
            inert(f"[{count}/{len(files)}] {document.key}: {outcome}")
        )
    if failed:
        raise CommandError(f"{failed} of {len(files)} files are not fully indexed.")


def _as_they_end(waiting: set[int]) -> Iterator[Document]:
    """It does the work itself unless a worker has taken it. Retries are left to the workers."""
    started = []
    while waiting:
        started += job.start_due()
        time.sleep(0.1)
        some = sorted(waiting)[:500]
        rows = Document.objects.filter(pk__in=some)
        waiting -= set(some) - set(rows.values_list("pk", flat=True))  # deleted meanwhile
        for document in rows.filter(Q(due_at=None) | (Q(status="queued") & ~Q(error=""))).defer(*LARGE):
            waiting.discard(document.pk)
            yield document
    for thread in started:  # a claim that is left behind would hold the base up for a minute
        thread.join()
