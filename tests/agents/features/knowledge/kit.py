"""Fills and searches bases as workers and people do, and stands in for an embedding model."""

import re

from django.utils import timezone

from agents.features.knowledge import adding, asking
from agents.features.knowledge.indexing import job
from agents.features.knowledge.models import Document, KnowledgeBase, RowSource, WebSource
from agents.models import Preset, Provider
from agents.principals import SITE
from agents.services.access import Actor
from tests.support.remote_fixtures import WebServer

RETURNS = "You may return any garment within 30 days of delivery."
DELIVERY = "Parcels leave our warehouse on the next working day."


def make_base(name="policies", **fields):
    return KnowledgeBase.objects.create(name=name, **{"audience": "users", **fields})


def write(base, key, text, **about):
    return adding.add_text(Actor(SITE), base, key, text, **about)


def upload(base, name, data):
    return adding.add_file(Actor(SITE), base, name, data)


def add_rows(base, model="host.Entry", **fields):
    given = {"title_field": "title", "fields": ["notes"], "scope": "public"} | fields
    source = RowSource(base=base, model=model, **given)
    source.full_clean()
    source.save()
    return source


def index():
    """Runs the workers' chore until it has nothing more to start."""
    while threads := job.start_due():
        for thread in threads:
            thread.join()


def later():
    """Brings every pause to its end, and indexes."""
    for model in (Document, RowSource, WebSource):
        model.objects.exclude(due_at=None).update(due_at=timezone.now())
    index()


def hits(user, base, query, limit=10):
    return asking.ask(Actor(user), base, query, limit).hits


def titles(user, base, query):
    return [hit.title for hit in hits(user, base, query)]


def states(base):
    return dict(base.documents.values_list("key", "status"))


class Embedder(WebServer):
    """Its vectors count the words of a few topics. Each request costs 100 tokens for a text."""

    TOPICS = ("return|send back|refund", "parcel|shipment|courier", "wash|laundry")

    def __init__(self):
        super().__init__()
        self.embedded = []
        self.recover()

    def recover(self):
        self.behave = self.embed

    def embed(self, handler):
        texts = self.received[-1].json()["input"]
        self.embedded += texts
        counts = [[len(re.findall(topic, text.lower())) for topic in self.TOPICS] for text in texts]
        data = [
            {"index": i, "embedding": [*each, 0.0 if any(each) else 1.0]} for i, each in enumerate(counts)
        ]
        handler.send({"data": data[::-1], "usage": {"prompt_tokens": 100 * len(texts)}})

    def preset(self, key="small"):
        provider, _ = Provider.objects.get_or_create(name="embedder", base_url=f"{self.url}/v1")
        return Preset.objects.create(key=key, provider=provider, model=key, input_price=10, output_price=0)
