from celery.signals import task_prerun
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_started
from django.utils.translation import gettext_lazy as _

from agents.feature import Feature
from agents.features.knowledge import citations, tool, upkeep
from agents.features.knowledge.index import vectors
from agents.features.knowledge.indexing import job
from agents.features.knowledge.models import KnowledgeBase, RowSource, WebSource
from agents.features.knowledge.sources import watching
from agents.services.configuration.references import PRESET, Reference
from agents.transfer.sections import Section

task_prerun.connect(watching.refresh_if_due)
for handler in (WSGIHandler, ASGIHandler):
    request_started.connect(watching.refresh_if_due, sender=handler)

_SOURCES = (
    Section("web", WebSource, ("url",), without=("base",)),
    Section("rows", RowSource, ("model",), without=("base",)),
)

feature = Feature(
    index={
        "knowledge": {"KnowledgeBase": _("Documents, pages and rows that agents answer from, with sources.")}
    },
    notices=upkeep.notices,
    api="agents.features.knowledge.api",
    commands={"knowledge": "agents.features.knowledge.command"},
    checks={"Knowledge": upkeep.check},
    sections=[Section("knowledge", KnowledgeBase, children=_SOURCES, before_agents=True)],
    references=[Reference(KnowledgeBase, "key", PRESET, within="embedding_preset")],
    origins=["indexing", "search"],
    tools=tool.tools_of,
    context=tool.search_first,
    citations=citations.cited,
    chores={
        job.start_due: 1,
        watching.refresh_if_due: 1,
        vectors.add_missing_indexes: 30,
        upkeep.note_unused_vectors: 3600,
    },
    retention=upkeep.retention,
    forget_user=upkeep.forget_user,
)
