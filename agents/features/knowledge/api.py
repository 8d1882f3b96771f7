from datetime import datetime
from typing import Annotated, Any, Literal

from django.core.files import File
from django.urls import path
from django.utils.translation import gettext as _
from pydantic import Field, WithJsonSchema

from agents.api.base import ApiView, Reply, operation
from agents.api.paging import PageQuery, Pager, page_shape
from agents.api.parsing import Body
from agents.errors import NotFound
from agents.features.knowledge import adding, asking, models, rights
from agents.features.knowledge.models.documents import LARGE
from agents.features.knowledge.search import MAX_QUERY_CHARS
from tools.plumbing import jsontext


class Document(Reply):
    key: str
    kind: Literal["file", "text", "page", "row"]
    title: str
    url: str
    status: Literal["queued", "indexing", "ready", "failed"]
    error: str | None
    """Why it failed, or why it will be tried again."""
    passages: int
    updated_at: datetime


class About(Body):
    title: str | None = None
    url: str | None = None
    """Where a citation links to."""
    untrusted: bool | None = None
    """An outsider wrote it, so an agent that has read it needs confirmation for changes."""


class NewText(About):
    model_config = {
        "json_schema_extra": {
            "examples": [{"key": "hours", "title": "Opening hours", "text": "We open at 9."}]
        }
    }

    key: str
    """A document of that key is replaced."""
    text: str
    """Markdown or plain text."""


class NewFile(About):
    file: Annotated[File, WithJsonSchema({"type": "string", "format": "binary"})]
    key: str = ""
    """By default the file's name."""


class DocumentQuery(PageQuery):
    status: Literal["queued", "indexing", "ready", "failed"] | None = None


class Search(Body):
    model_config = {"json_schema_extra": {"examples": [{"query": "When do you open?"}]}}

    query: str = Field(min_length=1, max_length=MAX_QUERY_CHARS)
    limit: int = Field(5, ge=1, le=50)


class Passage(Reply):
    document: str
    """The document's key."""
    title: str
    headings: str
    page: int | None
    url: str
    text: str
    score: float
    """From 0 to 1. It compares only with the others of this search."""


class Passages(Reply):
    results: list[Passage]


def _described(document: models.Document) -> dict[str, Any]:
    own = {name: getattr(document, name) for name in ("key", "kind", "title", "url", "status", "updated_at")}
    return own | {"error": document.error or None, "passages": document.passage_count}


class BaseView(ApiView):
    def max_files(self) -> int:
        return 1

    def base(self, name: str) -> models.KnowledgeBase:
        return rights.get_base(self.actor, name=jsontext.clean_text(name))

    def documents(self, name: str) -> Any:
        rights.require_viewer(self.actor)
        return rights.managed(self.actor, self.base(name)).defer(*LARGE)


class Documents(BaseView):
    @operation("list_documents", page_shape(Document))
    def get(self, name: str, query: DocumentQuery) -> Any:
        """List a knowledge base's documents, oldest first."""
        rows = self.documents(name).filter(**{"status": query.status} if query.status else {})
        pager = Pager(self.http_request, query)
        return pager.reply(map(_described, pager.rows(rows, "id")))

    @operation("add_document", Document, status=201, errors=[409], form=NewFile)
    def post(self, name: str, body: NewText) -> Any:
        """Add or replace a document, as a file or as text. It can be found once its status is `ready`."""
        self.actor.require(rights.CHANGE, "configure")
        base, about = self.base(name), body.model_dump(include=set(About.model_fields))
        if isinstance(body, NewFile):
            adding.check_size(str(body.file.name), body.file.size)
            return _described(
                adding.add_file(
                    self.actor, base, str(body.file.name), body.file.read(), key=body.key, **about
                )
            )
        return _described(adding.add_text(self.actor, base, body.key, body.text, **about))


class OneDocument(BaseView):
    def document(self, name: str, key: str) -> models.Document:
        if document := self.documents(name).filter(key=jsontext.clean_text(key)).first():
            return document
        raise NotFound("not_found", _("There is no such document."))

    @operation("get_document", Document)
    def get(self, name: str, key: str) -> Any:
        """Read a document's status."""
        return _described(self.document(name, key))

    @operation("delete_document", None, status=204, errors=[409])
    def delete(self, name: str, key: str) -> None:
        """Delete a document. It is gone from results at once."""
        adding.delete(self.actor, self.document(name, key))


class Searches(BaseView):
    @operation("search_knowledge", Passages, errors=[429])
    def post(self, name: str, body: Search) -> Any:
        """Find the best passages that you may read."""
        self.actor.require_scope("run")
        found = asking.ask(self.actor, self.base(name), body.query, body.limit)
        return {"results": [hit.described() | {"score": round(hit.score, 4)} for hit in found.hits]}


urlpatterns = [
    path("knowledge/<str:name>/documents/", Documents.as_view(), name="api-documents"),
    path("knowledge/<str:name>/documents/<path:key>/", OneDocument.as_view(), name="api-document"),
    path("knowledge/<str:name>/search/", Searches.as_view(), name="api-knowledge-search"),
]
