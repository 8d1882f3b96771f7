"""Gives retrieved passages their numbers, and finds the passages again when an answer cites them."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import F, Max

from agents.features.knowledge import rights
from agents.features.knowledge.models import Retrieved
from agents.features.knowledge.search import Hit
from agents.models import Run
from agents.services.access import Actor
from agents.services.runs.citations import Said, cited_numbers

COPIED = ("title", "headings", "page", "text")


def number(root: Run, hits: Sequence[Hit]) -> tuple[list[int], Callable[[], object]]:
    """The hits' numbers, and what stores the new ones. A passage keeps its number through a conversation."""
    thread = root.conversation_id or root.pk
    rows = Retrieved.objects.filter(thread=thread)
    earlier = rows.filter(document__in=[hit.document_id for hit in hits])
    known = {tuple(row[1:]): row[0] for row in earlier.values_list("number", "document_id", *COPIED)}
    # A client that keeps the history itself has numbers in it that meant other passages.
    said = (each["content"] for each in root.input.get("history", ()) if each["role"] == "assistant")
    taken = [n for text in said for n in cited_numbers(text) if n < 1000]
    last = max([rows.aggregate(last=Max("number", default=0))["last"], *taken])
    numbers, new = [], []
    for hit in hits:
        copy = {name: getattr(hit, name) for name in ("document_id", *COPIED)}
        if tuple(copy.values()) not in known:
            known[tuple(copy.values())] = last = last + 1
            new.append({"number": last, **copy})
        numbers.append(known[tuple(copy.values())])
    place = {"thread": thread, "conversation_id": root.conversation_id, "run_id": root.pk}
    return numbers, lambda: Retrieved.objects.bulk_create(Retrieved(**place, **each) for each in new)


def cited(actor: Actor, said: Sequence[Said]) -> list[list[dict[str, Any]]]:
    """Sources are looked up when an answer is shown, so that they obey the rights that the viewer has now.

    Only passages that had been retrieved by the time of the answer count.
    """
    marks = [cited_numbers(each.text) for each in said]
    threads = {each.thread for each, numbers in zip(said, marks, strict=True) if numbers}
    rows = Retrieved.objects.filter(thread__in=threads)
    found = {}
    if threads and rows.exists():
        bases = rights.bases_for(actor.principal)
        allowed = rows.filter(rights.readable(actor.user, bases, "document__"), document__base__in=bases)
        for row in allowed.values(
            "thread", "number", "created_at", *COPIED, key=F("document__key"), url=F("document__url")
        ):
            found[row["thread"], row["number"]] = row
    return [
        [
            {"number": number, "document": row["key"], "url": row["url"]}
            | {name: row[name] for name in COPIED}
            for number in numbers
            if (row := found.get((each.thread, number))) and row["created_at"] <= each.at
        ]
        for each, numbers in zip(said, marks, strict=True)
    ]
