"""What the dashboard, the doctor and the purge need to know."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.db import connection
from django.db.models import Exists, OuterRef, Q
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.features.knowledge import rights
from agents.features.knowledge.index import vectors
from agents.features.knowledge.models import Document, Index, KnowledgeBase, Passage, Retrieved, Vector
from agents.links import link_if
from agents.models import Run
from agents.principals import Person
from agents.reports.notices import Notice
from agents.retention.purging import Rule, delete
from agents.services.site.doctor import Finding

KEEP_UNUSED_VECTORS = timedelta(days=30)  # text that is withdrawn often comes back
MANY_VECTORS = 20_000


def problems(base: KnowledgeBase) -> Iterator[str]:
    if count := base.documents.filter(status="failed").count():
        text = ngettext(
            "%(count)d document in %(base)s has failed.",
            "%(count)d documents in %(base)s have failed.",
            count,
        )
        yield text % {"count": count, "base": base}
    for source in [*base.web.exclude(error=""), *base.rows.exclude(error="")]:
        yield _("The source %(source)s of %(base)s could not be read.") % {"source": source, "base": base}


def notices(request: HttpRequest) -> Iterator[Notice]:
    for base in rights.bases_for(Person(request.user)) if request.user.has_perm(rights.CHANGE) else ():
        url = link_if(request, ["change_knowledgebase"], "admin:steward_knowledgebase_documents", base.pk)
        for text in problems(base):
            yield Notice("warning", text, url, _("See why"))


def check() -> Iterator[Finding]:
    for base in KnowledgeBase.objects.all():
        for text in problems(base):
            yield Finding("warning", text, "Its page in the admin has the cause, and a retry.")
    large = Index.objects.exclude(embedder="").filter(size__gt=MANY_VECTORS)
    if connection.vendor == "postgresql" and large.exists() and not vectors.has_pgvector():
        remedy = "Install pgvector 0.8 or newer, and run CREATE EXTENSION vector in this database."
        yield Finding("warning", "Every search compares all vectors of a large base, which is slow.", remedy)


def retention() -> Iterator[Rule]:
    erased = Q(run=None) | Q(run__purged__in=[Run.Purged.TEXT, Run.Purged.TEXT_HELD])
    yield Rule(
        "Passages cited outside a conversation", Retrieved.objects.filter(erased, conversation=None), delete
    )
    orphans = Retrieved.objects.filter(~Exists(Document.objects.filter(pk=OuterRef("document")))).exclude(
        text=""
    )
    yield Rule(
        "Cited passages of deleted documents",
        orphans,
        lambda rows: rows.update(title="", headings="", text=""),
    )
    old = Vector.objects.filter(~_in_use(), unused_since__lt=timezone.now() - KEEP_UNUSED_VECTORS)
    yield Rule("Unused vectors", old, delete)


def note_unused_vectors() -> None:
    Vector.objects.filter(_in_use(), unused_since__isnull=False).update(unused_since=None)
    Vector.objects.filter(~_in_use(), unused_since=None).update(unused_since=timezone.now())


def _in_use() -> Exists:
    return Exists(Passage.objects.filter(vector=OuterRef("pk")))


def forget_user(user: Any) -> None:
    Retrieved.objects.filter(run__user=user.pk).delete()
