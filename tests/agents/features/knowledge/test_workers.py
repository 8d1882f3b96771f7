"""Indexing while things change under it, and while workers die."""

import threading

import pytest

from agents.features.knowledge import adding
from agents.features.knowledge.indexing import job
from agents.features.knowledge.models import Document, Indexing, Passage
from agents.principals import SITE
from agents.services.access import Actor
from tests.agents.features.knowledge.kit import index, states, titles, write
from tests.support.services import wait_until
from tests.support.site import Site

MEANWHILE = {
    "edited": (lambda base: write(base, "a", "New words."), ["New words."]),
    "deleted": (lambda base: adding.delete(Actor(SITE), base.documents.get()), []),
    "its base deleted": (lambda base: base.delete(), []),
    "taken over": (lambda base: job.queue.start_again(Indexing.objects.all()), ["Old words."]),
}


@pytest.mark.postgres
@pytest.mark.parametrize(("change", "left"), MEANWHILE.values(), ids=MEANWHILE)
def test_a_document_that_changes_while_it_is_embedded(server, base, embedder, change, left, caplog):
    reached, release = threading.Event(), threading.Event()
    embedder.behave = lambda handler: (reached.set(), release.wait(20), embedder.embed(handler))
    base.embedding_preset = embedder.preset()
    base.save()
    write(base, "a", "Old words.")
    [thread] = job.start_due()
    assert reached.wait(20)

    change(base)
    release.set()
    thread.join()
    index()

    assert list(Passage.objects.values_list("text", flat=True)) == left
    assert not Document.objects.exclude(status="ready").exists()
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_a_document_that_keeps_killing_its_worker_fails_and_can_be_retried(base, owner):
    write(base, "a", "Poison.")
    write(base, "b", "Harmless.")
    base.documents.filter(key="a").update(status="indexing", attempts=job.MAX_CRASHES)
    index()
    assert states(base) == {"a": "failed", "b": "ready"}

    adding.retry(Actor(SITE), base.documents.all())
    index()
    assert titles(owner, base, "poison") == ["a"]


SET_UP = """
    from agents.models import Budget, Preset, Provider
    from tests.agents.features.knowledge.kit import make_base, write
    provider = Provider.objects.create(name="embedder", base_url="%s/v1")
    preset = Preset.objects.create(key="small", provider=provider, model="small")
    Budget.objects.create(scope="site", period="day", tokens=10**9)
    base = make_base(embedding_preset=preset)
    for key in range(100):
        write(base, str(key), f"# One\\n\\nParcel {key}.\\n\\n# Two\\n\\nRefund {key}.")
"""
# A claim lasts a minute, which the test does not sit out.
END_THE_CLAIM = """
    from django.utils import timezone
    from agents.features.knowledge.models import Indexing
    Indexing.objects.update(due_at=timezone.now())
"""
COUNT = """
    from agents.features.knowledge.models import Passage
    from agents.models import BudgetUse, Run
    texts = list(Passage.objects.exclude(vector=None).values_list("text", flat=True))
    open_runs = Run.objects.filter(finished_at=None).count()
    print(len(texts), len(set(texts)), open_runs, BudgetUse.objects.get().reserved_tokens)
"""


@pytest.mark.needs_redis
@pytest.mark.needs_postgres
def test_a_killed_worker_leaves_nothing_stuck_or_doubled(embedder, redis_server, postgres_server):
    reached = threading.Event()

    def hang_at_the_sixth(handler):
        if len(embedder.received) != 6:
            return embedder.embed(handler)
        reached.set()
        return handler.rfile.read(1)  # until the worker is gone

    embedder.behave = hang_at_the_sixth
    with Site(
        redis=redis_server, postgres=postgres_server, env={"STEWARD_SETTINGS": '{"LEASE_SECONDS": 4}'}
    ) as site:
        site.shell(SET_UP % embedder.url)
        api, worker = site.client(site.key("admin", "all")), site.start_worker()
        assert reached.wait(90)
        worker.kill()
        worker.wait()
        site.shell(END_THE_CLAIM)
        site.start_worker()

        def ready():
            return api.get("/api/v1/knowledge/policies/documents/?status=ready&limit=100").json()["results"]

        wait_until(lambda: len(ready()) == 100, timeout=90)
        wait_until(lambda: site.shell(COUNT) == "200 200 0 0", timeout=60)
    assert len(embedder.embedded) == len(set(embedder.embedded)) == 200
