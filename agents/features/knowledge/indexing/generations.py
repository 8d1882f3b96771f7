"""A change of language or embedding model builds a second index beside the live one, and then swaps them."""

from collections.abc import Callable

from django.db import transaction

from agents.definitions.configuration import current_presets
from agents.features.knowledge.embedding import embedder_of
from agents.features.knowledge.index import words
from agents.features.knowledge.models import Document, Index, KnowledgeBase, Passage

CHUNK = 1000


def wanted(base: KnowledgeBase) -> tuple[str, str]:
    preset = base.embedding_preset
    return base.language, embedder_of(preset, preset.provider if preset else None)


def is_current(index: Index, base: KnowledgeBase) -> bool:
    return (index.language, index.embedder) == wanted(base)


def prepare(base: KnowledgeBase, go_on: Callable[[], None]) -> list[Index]:
    """The live index, and after it the one that is being built, if there is one."""
    indexes = list(base.indexes.order_by("pk"))
    live = next((index for index in indexes if index.live), None)
    for index in indexes:
        if (
            live
            and index is not live
            and (index.pk < live.pk or not is_current(index, base) or is_current(live, base))
        ):
            _remove(index, go_on, abandoned=index.pk > live.pk)
    indexes = list(base.indexes.order_by("pk"))
    if indexes and is_current(indexes[-1], base):
        return indexes
    language, embedder = wanted(base)
    presets = (each for each in current_presets().values() if each.id == base.embedding_preset_id)
    preset = next((each.as_data() for each in presets), None)
    with transaction.atomic():
        go_on()
        new = Index.objects.create(
            base=base, live=live is None, language=language, embedder=embedder, preset=preset
        )
        if live:
            base.documents.update(**Document.anew())
    return [*indexes, new]


def _remove(index: Index, go_on: Callable[[], None], *, abandoned: bool) -> None:
    if abandoned:
        # First, so that it is never taken up again half empty. What failed only in it gets another go.
        Index.objects.filter(pk=index.pk).update(language="")
        index.base.documents.exclude(error="").update(**Document.anew())
    while keys := list(index.passages.values_list("pk", flat=True)[:CHUNK]):
        go_on()
        Passage.objects.filter(pk__in=keys).delete()
    index.delete()


def recount_if(index: Index, share: float, go_on: Callable[[], None]) -> None:
    """Rare and common words are told apart well enough until so large a share of the passages is new."""
    index.refresh_from_db()
    if max(index.written, abs(index.passages.count() - index.size)) > share * index.size:
        with transaction.atomic():
            go_on()
            words.recount(index)


def swap_if_ready(indexes: list[Index], go_on: Callable[[], None]) -> bool:
    """Call it once every document has had its turn. A new model must have embedded them all."""
    live, new = indexes[0], indexes[-1]
    if live == new or (new.embedder not in ("", live.embedder) and new.passages.filter(vector=None).exists()):
        return False
    with transaction.atomic():
        go_on()
        Index.objects.filter(pk=live.pk).update(live=False)
        Index.objects.filter(pk=new.pk).update(live=True)
    return True
