"""A search that a person or a program asks for directly, outside any agent's run."""

from typing import NamedTuple

from django.db.models import Q
from django.utils.translation import gettext as _

from agents.errors import Invalid
from agents.features.knowledge import embedding, rights
from agents.features.knowledge.models import Index, KnowledgeBase
from agents.features.knowledge.search import MAX_QUERY_CHARS, Hit, search
from agents.services.access import Actor
from tools.plumbing import jsontext


class Found(NamedTuple):
    hits: list[Hit]
    words_only: str  # why, if the base has an embedding model that could not be asked


def ask(actor: Actor, base: KnowledgeBase, query: str, limit: int, within: Q | None = None) -> Found:
    """`base` is one that the actor may read. `within` stands in for the actor's own rights to its rows."""
    query, problems = jsontext.clean_text(query).strip(), []
    if not query or len(query) > MAX_QUERY_CHARS:
        raise Invalid(
            "invalid_request", _("Give a question of up to %s characters.") % f"{MAX_QUERY_CHARS:,}"
        )

    def embed(index: Index) -> bytes | None:
        try:
            return embedding.in_own_run(actor, embedding.SEARCHING, index, [query])[0]
        except embedding.NoVectors as error:
            problems.append(str(error))
            return None

    condition = rights.readable(actor.user, [base], "document__") if within is None else within
    return Found(search([base], condition, query, limit, embed), " ".join(problems))
