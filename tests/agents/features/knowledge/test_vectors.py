"""Search by meaning, and what embedding costs."""

from decimal import Decimal

import pytest
from django.db import connection

import agents
from agents.features.knowledge import adding, asking
from agents.features.knowledge.index import vectors
from agents.features.knowledge.models import Passage
from agents.models import Budget, BudgetUse, Run, Spending
from agents.principals import SITE
from agents.services.access import Actor
from agents.services.configuration.providers import try_connection
from tests.agents.features.knowledge.kit import RETURNS, index, later, states, titles, write
from tests.support.agent_kit import make_agent
from tests.support.model_server import call

pytestmark = pytest.mark.postgres

EACH = Decimal("0.001")  # what a text costs


def use(base, preset):
    base.embedding_preset = preset
    base.save()


@pytest.fixture
def embedded(server, policies, embedder):
    use(policies, embedder.preset())
    index()
    return policies


def spent():
    return sum(each.cost for each in Spending.objects.all())


def test_a_passage_with_no_word_of_the_question_is_found_if_it_is_close(embedded, owner):
    assert titles(owner, embedded, "Can I send back a hoodie?") == ["Returns"]
    assert titles(owner, embedded, "Do you do laundry?") == []


def test_unchanged_text_is_paid_for_once(embedded, embedder):
    write(embedded, "returns", f"{RETURNS}\n\n# Shoes\n\nOnly unworn.")
    index()
    adding.delete(Actor(SITE), embedded.documents.get(key="returns"))
    write(embedded, "again", RETURNS, title="Returns")
    embedded.language = "fr"
    embedded.save()
    index()

    assert len(embedder.embedded) == len(set(embedder.embedded)) == 3
    assert spent() == 3 * EACH
    assert not Passage.objects.filter(vector=None).exists()


def test_the_log_keeps_no_copy_of_what_was_indexed(embedded):
    run = Run.objects.get()
    step = run.steps.get()
    assert (run.via, run.cost, step.model, step.input_tokens) == ("indexing", 2 * EACH, "small", 200)
    assert "garment" not in repr([run.input, run.message, step.input, step.output])


def test_a_question_is_charged_to_the_run_that_asked_it(embedded, server, owner):
    Budget.objects.create(scope="site", period="day", tokens=10**6)
    make_agent(knowledge=["policies"])
    server.script(call("search_knowledge", query="send back"), "Yes [1].")

    run = agents.run("helper", "Hi", user=owner)

    assert (run.steps.get(kind="search").cost, run.input_tokens) == (EACH, 120)
    count = BudgetUse.objects.get()
    assert (count.tokens, count.reserved_tokens) == (330, 0)


def test_a_spent_budget_stops_embedding_and_words_still_answer(embedded, embedder, owner):
    budget = Budget.objects.create(scope="site", period="day", cost=2 * EACH)
    write(embedded, "care", "Wash it cold.")
    index()

    care = embedded.documents.get(key="care")
    assert (care.status, len(embedder.embedded)) == ("failed", 2)
    assert "budget" in care.error
    assert titles(owner, embedded, "cold") == ["care"]

    budget.delete()
    adding.retry(Actor(SITE), embedded.documents.all())
    index()
    assert titles(owner, embedded, "laundry") == ["care"]


@pytest.mark.parametrize(
    "reply",
    [("", 503), ("<html>",), ({"data": [{"embedding": [1, 2]}]},), ({"data": [{"embedding": [0] * 4}]},)],
)
def test_words_alone_answer_while_the_server_is_down_or_wrong(embedded, embedder, server, owner, reply):
    embedder.answer(*reply)
    make_agent(knowledge=["policies"])
    server.script(call("search_knowledge", query="garment"), "Yes [1].")

    found = asking.ask(Actor(owner), embedded, "garment", 5)
    run = agents.run("helper", "Hi", user=owner)

    assert ([hit.title for hit in found.hits], bool(found.words_only)) == (["Returns"], True)
    assert run.steps.get(kind="search").output["result"]["passages"][0]["text"] == RETURNS


def test_a_document_that_comes_during_an_outage_gets_its_vectors_afterwards(embedded, embedder, owner):
    embedder.answer("", 503)
    write(embedded, "care", "Wash it cold.")
    index()
    assert (states(embedded)["care"], titles(owner, embedded, "cold")) == ("queued", ["care"])

    embedder.recover()
    later()
    assert (states(embedded)["care"], titles(owner, embedded, "laundry")) == ("ready", ["care"])


def test_another_model_is_used_only_once_it_has_embedded_everything(embedded, embedder, owner):
    def refuse_one(handler):
        body = embedder.received[-1].json()
        if body["model"] == "large" and "warehouse" in str(body["input"]):
            return handler.send({"error": {"message": "Too long"}}, 400)
        return embedder.embed(handler)

    def model_asked():
        assert titles(owner, embedded, "courier") == ["Delivery"]
        return embedder.received[-1].json()["model"]

    embedder.behave = refuse_one
    embedded.embedding_preset.model = "large"
    embedded.embedding_preset.save()
    index()
    assert (states(embedded), model_asked()) == ({"returns": "ready", "delivery": "failed"}, "small")

    embedder.recover()
    adding.retry(Actor(SITE), embedded.documents.all())
    index()
    assert (model_asked(), embedded.indexes.count()) == ("large", 1)


def test_going_back_from_a_model_that_does_not_work_leaves_nothing_failed(embedded, embedder, owner):
    working = embedded.embedding_preset
    embedder.answer({"error": {"code": "model_not_found"}}, 404)
    use(embedded, embedder.preset("typo"))
    index()
    assert set(states(embedded).values()) == {"failed"}

    embedder.recover()
    use(embedded, working)
    index()
    assert (set(states(embedded).values()), embedded.indexes.count()) == ({"ready"}, 1)
    assert titles(owner, embedded, "courier") == ["Delivery"]


def test_pgvector_is_used_where_the_database_has_it(embedded, owner, monkeypatch):
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'")
        if connection.vendor != "postgresql" or not cursor.fetchall():
            pytest.skip("This database has no pgvector.")
        for number in range(300):
            write(embedded, str(number), f"Parcel {number}. " + "Wash. " * number)
        index()
        cursor.execute("CREATE EXTENSION vector")
        try:
            vectors.add_missing_indexes()
            monkeypatch.setattr(vectors, "islice", None)  # comparing all would now fail
            assert titles(owner, embedded, "courier")[0] in ("Delivery", "0")
            cursor.execute("SELECT count(*) FROM pg_class WHERE relname ~ '^steward_near'")
            assert cursor.fetchone()[0] == 1
        finally:
            cursor.execute("DROP EXTENSION vector CASCADE")


def test_the_connection_test_knows_an_embedding_model(base, embedder, superuser):
    def embed_only(handler):
        if handler.path.endswith("embeddings"):
            return embedder.embed(handler)
        return handler.send({"error": {"message": "This is not a chat model."}}, 404)

    embedder.behave = embed_only
    check = try_connection(Actor(superuser), embedder.preset())[-1]
    assert (check.ok, check.text) == (True, "small is an embedding model, for knowledge only.")
