from agents.features.knowledge.models.bases import Indexing, KnowledgeBase
from agents.features.knowledge.models.documents import Document, Retrieved
from agents.features.knowledge.models.indexes import Index, Passage, Term, Vector
from agents.features.knowledge.models.sources import RowSource, WebSource

__all__ = [
    "Document",
    "Index",
    "Indexing",
    "KnowledgeBase",
    "Passage",
    "Retrieved",
    "RowSource",
    "Term",
    "Vector",
    "WebSource",
]
