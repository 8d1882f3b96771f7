"""Works on a base until nothing in it is due. Only the worker that has claimed its `Indexing` does."""

import contextlib
import logging
import threading
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.db.models import Exists, F, OuterRef, Q
from django.db.models.functions import Length
from django.utils import timezone
from django.utils.translation import gettext as _

from agents import engine
from agents.features.knowledge.indexing import generations
from agents.features.knowledge.indexing.batch import Indexer
from agents.features.knowledge.models import Document, Index, Indexing, KnowledgeBase, RowSource, WebSource
from agents.features.knowledge.sources import rows, web
from tools.plumbing import jsontext
from tools.plumbing.connections import is_outage, release_connections

logger = logging.getLogger("steward.knowledge")

BATCH_DOCUMENTS, BATCH_CHARS = 64, 200_000
MAX_CRASHES = 3
AFTER_FAILURE = timedelta(minutes=5)  # until a source is looked at again


class Stopped(BaseException):
    """Another worker has the claim, or this one is shutting down. It passes every handler of faults."""


def start_due() -> list[threading.Thread]:
    """A chore. On a site without a base it is one query."""
    due = {"base": OuterRef("pk"), "due_at__lte": timezone.now()}
    has_work = Q(
        *(Exists(model._default_manager.filter(**due)) for model in (Document, WebSource, RowSource)),
        _connector=Q.OR,
    )
    bases = list(_bases().annotate(has_work=has_work).prefetch_related("indexes"))
    for base in bases:
        if base.has_work or _needs_an_index(base):
            Indexing.objects.get_or_create(base=base)
            if (idle := Indexing.objects.filter(base=base).exclude(status="pending")).exists():
                queue.start_again(idle)
    return queue.start_due() if bases else []


def _bases() -> Any:
    return KnowledgeBase.objects.select_related("embedding_preset__provider")


def _needs_an_index(base: KnowledgeBase) -> bool:
    newest = max(base.indexes.all(), key=lambda index: index.pk, default=None)
    return newest is None or not generations.is_current(newest, base)


def _work(job: Indexing) -> str:
    def go_on() -> None:
        if not queue.renew(job):
            raise Stopped

    indexer = Indexer(go_on)
    with contextlib.suppress(Stopped, Index.DoesNotExist):
        while (base := _bases().filter(pk=job.base_id).first()) and not engine.keeper.stopping_since:
            indexer.indexes = indexes = generations.prepare(base, go_on)
            _look_at_sources(base, go_on)
            # Files and pages are slow, so they take turns with all else.
            done = [_index_next(base, indexer, unread=unread) for unread in (False, True)]
            for index in indexes:
                if not any(done) or index.written > index.size:
                    generations.recount_if(index, 0 if index.size < 1000 else 0.05, go_on)
            if not any(done) and not generations.swap_if_ready(indexes, go_on):
                break
            release_connections()
    return ""


def _look_at_sources(base: KnowledgeBase, go_on: Callable[[], None]) -> None:
    kinds: list[Any] = [(base.rows, rows.pass_over), (base.web, web.pass_over)]
    for sources, pass_over in kinds:
        for source in sources.filter(due_at__lte=timezone.now()):
            pause, problem = AFTER_FAILURE, ""
            try:
                pause = pass_over(source, go_on)
            except web.NotFetched as error:
                problem = str(error)
            except ValidationError as error:
                problem = " ".join(error.messages)
            except Exception as error:
                if is_outage(error):
                    raise
                logger.exception("The source %s could not be read.", source)
                problem = (
                    _("Reading it failed unexpectedly (%s). The server's log has more.")
                    % type(error).__name__
                )
            now = timezone.now()
            # If it was saved meanwhile, it stays due.
            unchanged = sources.filter(pk=source.pk, due_at=source.due_at)
            unchanged.update(due_at=now + pause, seen_at=now, error=jsontext.clean_text(problem))


def _index_next(base: KnowledgeBase, indexer: Indexer, *, unread: bool) -> bool:
    """False if no such document is due."""
    # With the claim in hand, a document that is being indexed was left so by a worker that died.
    if left := base.documents.filter(status="indexing").only("attempts").order_by("pk").first():
        row = base.documents.filter(pk=left.pk, status="indexing")
        if left.attempts >= MAX_CRASHES:
            text = _("The worker stopped %d times while indexing it. Try again, or add it in smaller parts.")
            row.update(status="failed", due_at=None, error=text % MAX_CRASHES)
            return True
        row.update(attempts=F("attempts") + 1)
        keys = [left.pk]  # alone, so that another crash does not count against the others
    else:
        due = base.documents.filter(unread=unread, due_at__lte=timezone.now()).order_by("due_at")
        keys, room = [], BATCH_CHARS
        for key, size in due.values_list("pk", Length("text"))[: 1 if unread else BATCH_DOCUMENTS]:
            if keys and size > room:
                break
            keys.append(key)
            room -= size
    if not keys:
        return False
    chosen = Document.objects.filter(pk__in=keys)
    chosen.update(status="indexing")
    with contextlib.suppress(IntegrityError):  # something was deleted meanwhile; what is left is done again
        indexer.index(list(chosen.filter(status="indexing").order_by("pk")))
    return True


queue = engine.WorkQueue(Indexing.objects.all(), _work, lane="base", places=1)
