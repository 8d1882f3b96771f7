"""The questions that knowledge did not answer. They are read off the log, and so last as long as it does."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from agents.features.knowledge import tool
from agents.features.knowledge.models import Document, KnowledgeBase
from agents.models import Run, Step

DAYS, MAX_SEARCHES = 30, 2000


@dataclass
class Gap:
    question: str
    last_asked: datetime
    run: Any  # the id of the latest
    runs: set[Any] = field(default_factory=set)
    found_nothing: bool = False
    rated_bad: bool = False
    comment: str = ""


def gaps(base: KnowledgeBase) -> list[Gap]:
    """The most often asked first, without those that have a typed answer by now."""
    since = timezone.now() - timedelta(days=DAYS)
    searches = Step.objects.filter(kind="search", key=tool.NAME, started_at__gte=since)
    # A second search of the same run may have found what the first did not.
    helped = searches.filter(status="succeeded", error_code="").values("run")
    empty = Q(error_code=tool.NO_PASSAGE) & ~Q(run__in=helped)
    troubled = searches.filter(empty | Q(run__feedback="down") | Q(run__root__feedback="down"))
    latest = troubled.exclude(run__via="test").order_by("-started_at").values_list("run", "error_code")
    codes: dict[Any, set[str]] = {}
    for run_id, code in latest[:MAX_SEARCHES]:
        codes.setdefault(run_id, set()).add(code)
    typed = Document.objects.filter(kind="text").values_list("base__name", "title")
    answered = {(name, _folded(title)) for name, title in typed}
    found: dict[str, Gap] = {}
    runs = Run.objects.filter(pk__in=codes).select_related("root").prefetch_related("config")
    for run in runs.defer("answer", "input").order_by("-created_at"):
        root, question = run.root or run, " ".join(run.message.split())[:500]
        names = run.spec.get("knowledge", ())
        if (
            question
            and base.name in names
            and not any((name, _folded(question)) in answered for name in names)
        ):
            gap = found.setdefault(_folded(question), Gap(question, run.created_at, root.pk))
            gap.runs.add(root.pk)
            gap.found_nothing |= codes[run.pk] == {tool.NO_PASSAGE}
            gap.rated_bad |= root.feedback == "down"
            gap.comment = gap.comment or root.feedback_comment
    return sorted(found.values(), key=lambda gap: -len(gap.runs))


def answer_to(base: KnowledgeBase, question: str, but: str) -> Document | None:
    """A typed answer to the same question, under another key than `but`."""
    typed = base.documents.filter(kind="text").exclude(key=but)
    same = [key for key, title in typed.values_list("pk", "title") if _folded(title) == _folded(question)]
    return typed.filter(pk__in=same[:1]).first()


def _folded(question: str) -> str:
    return " ".join(question.casefold().split()).strip(" ?!.")
