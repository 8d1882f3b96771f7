import uuid

import pytest
from django.db import connection, connections
from django.test.utils import CaptureQueriesContext
from django.utils import translation

from tests.host.models import Entry
from tests.tools.sources.django_models.ledger import ENTRIES, Tools, allow
from tools import ToolContext
from tools.plumbing import jsontext

pytestmark = pytest.mark.postgres


def titles(result):
    return [row["title"] for row in result["rows"]]


def as_json(value):
    return jsontext.parse(jsontext.dumps(value))


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({}, ["Food", "Rent March", "Pay"]),
        ({"query": "rent home"}, ["Rent March"]),
        ({"query": "%"}, []),
        ({"filters": {"kind": "in"}}, ["Pay"]),
        ({"filters": {"title": "food"}}, ["Food"]),
        ({"filters": {"amount__gte": 20.2, "amount__lte": 500.1}}, ["Food", "Rent March"]),
        ({"filters": {"booked_at__gte": "2026-03-02", "booked_at__lte": "2026-03-31"}}, ["Food"]),
        ({"filters": {"payee__isnull": True}}, ["Pay"]),
        ({"filters": {"payee__balance__gte": 1}}, ["Food"]),
        ({"filters": {"payee__name": "Hidden"}}, []),
        ({"query": "Hidden"}, []),
        ({"order_by": "-amount"}, ["Pay", "Rent March", "Food"]),
    ],
)
def test_search_finds_only_own_rows_by_what_is_visible(books, entries, owner, args, expected):
    assert titles(entries.call("search", owner, **{"order_by": "amount"} | args)) == expected


def test_a_related_row_outside_the_scope_reads_as_null_and_is_never_named(books, entries, owner):
    rent = entries.call("get", owner, id=str(books.rent.pk))
    assert (rent["payee__name"], rent["payee__holder__email"], rent["topic__name"]) == (None, None, "Home")
    assert rent["topic"] == books.topic.pk
    assert not {"risk", "notes"} & rent.keys()
    assert entries.call("get", owner, id=str(books.food.pk))["payee__holder__email"] == owner.email


def test_anothers_row_and_a_missing_row_get_the_same_answer(books, entries, owner):
    answers = {entries.call("get", owner, id=str(key)) for key in (books.secret.pk, uuid.uuid4())}
    assert answers == {"No entry with this id was found."}


@pytest.mark.parametrize(
    ("verb", "args"),
    [
        ("search", {"filters": {"risk": 0}}),
        ("search", {"filters": {"account__iban": "XX1"}}),
        ("search", {"order_by": "risk"}),
        ("aggregate", {"function": "sum", "field": "risk"}),
        ("aggregate", {"function": "count", "group_by": "topic__margin"}),
    ],
)
def test_a_field_that_is_not_listed_cannot_be_used(books, entries, owner, verb, args):
    assert entries.call(verb, owner, **args).startswith("Invalid arguments")


def test_bad_values_get_an_error_that_says_what_to_do(books, entries, owner):
    assert "Use YYYY-MM-DD" in entries.call("search", owner, filters={"booked_at__gte": "March"})
    assert entries.call("get", owner, id="7") == "The value for id is not valid."
    assert entries.call("search", owner, filters={"account": 10**30}) == "The value for account is not valid."
    assert "which field" in entries.call("aggregate", owner, function="sum")


def test_the_models_own_order_by_a_hidden_field_is_not_used(books, entries, owner):
    before = titles(entries.call("search", owner))
    Entry.objects.filter(title=before[-1]).update(risk=9)
    assert titles(entries.call("search", owner)) == before


def test_results_come_in_pages_and_long_text_is_cut(books, owner):
    Entry.objects.update(notes="x" * 2000)
    tools = Tools(ENTRIES, page_size=2, readable_fields=["notes"])
    first, second = (tools.call("search", owner, page=page, order_by="title") for page in (1, 2))
    assert (first["total"], first["next_page"], second["next_page"]) == (3, 2, None)
    assert titles(first) + titles(second) == ["Food", "Pay", "Rent March"]
    assert first["rows"][0]["notes"].endswith("x… (1500 more characters)")


def test_aggregates_cover_own_rows_by_group_and_date_range(books, entries, owner):
    def aggregate(function, **args):
        return as_json(entries.call("aggregate", owner, function=function, **args))

    march = {"booked_at__gte": "2026-03-01", "booked_at__lte": "2026-03-31"}
    assert aggregate("count") == {"count": 3}
    assert aggregate("average", field="amount", filters=march) == {"average": 260.15}
    assert aggregate("sum", field="payee__balance") == {"sum": 10}
    assert aggregate("sum", field="amount", filters={"title": "none"}) == {"sum": 0}
    assert aggregate("sum", field="amount", group_by="booked_at", period="month")["groups"] == [
        {"group": "2026-03-01", "sum": 520.3},
        {"group": "2026-04-01", "sum": 900},
    ]
    assert aggregate("count", group_by="payee__name")["groups"] == [
        {"group": None, "count": 2},
        {"group": "Daily", "count": 1},
    ]


def test_a_row_reached_by_several_paths_counts_once(books, owner):
    changes = {"operations": ["search", "aggregate"], "writable_fields": [], "readable_fields": ["balance"]}
    topics = Tools(
        {"name": "topics", "model": "host.Topic", "scope": "owner", "owner_path": "entry__account__holder"},
        **changes | {"readable_fields": ["margin"]},
    )
    Entry.objects.update(topic=books.topic)
    assert topics.call("search", owner)["total"] == 1
    assert topics.call("aggregate", owner, function="sum", field="margin") == {"sum": 7}


def test_the_number_of_queries_does_not_grow_with_the_rows(books, entries, owner):
    calls = [("search", {"query": "e"}), ("aggregate", {"function": "count", "group_by": "payee__name"})]
    calls.append(("get", {"id": str(books.rent.pk)}))
    for _ in range(2):
        counts = []
        for verb, args in calls:
            with CaptureQueriesContext(connection) as queries:
                entries[verb].execute(args, ToolContext(owner))
            counts.append(len(queries))
        assert counts == [2, 1, 1]
        Entry.objects.bulk_create(Entry(account=books.mine, title="e", topic=books.topic) for _ in range(50))


def test_who_gets_the_tools_follows_the_scope(books, entries, owner):
    settings = {"name": "topics", "model": "host.Topic", "scope": "public", "operations": ["search"]}
    public = Tools(settings, readable_fields=["name"])
    guarded = Tools(settings, readable_fields=["name"], permission="host.view_topic")
    assert public.call("search", None)["rows"] == [{"id": books.topic.pk, "name": "Home"}]
    assert not entries["search"].is_available(None)
    assert not guarded["search"].is_available(owner)
    assert guarded["search"].is_available(allow(owner, "view_topic"))
    owner.is_active = False
    assert not any(tools["search"].is_available(owner) for tools in (public, entries))


@pytest.mark.django_db(transaction=True)
def test_reads_use_the_named_database_and_writes_do_not(books, owner, settings, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(settings.DATABASES, "replica", {})
        tools, context = Tools(ENTRIES, database="replica"), ToolContext(owner)
    replica = connections["replica"] = connection.copy("replica")
    try:
        with CaptureQueriesContext(replica) as queries:
            assert tools["search"].execute({"query": "daily"}, context)["total"] == 3
            assert tools["update"].execute({"id": str(books.pay.pk), "title": "x"}, context)["title"] == "x"
        assert len(queries) == 2
    finally:
        replica.close()
        if replica.vendor == "postgresql":
            replica.close_pool()
        del connections["replica"]


@pytest.mark.parametrize(
    ("language", "query", "expected"),
    [
        ("en", "hoodies", ["Two hoodies", "Hoodie"]),
        ("en", "batteries", ["Battery"]),
        ("en", "boxes", ["Box"]),
        ("en", "running", []),
        ("de", "Jacken", ["Jacke"]),
        ("en", "hoodies batteries", []),
    ],
)
def test_a_word_finds_its_other_forms_after_its_own(books, entries, owner, language, query, expected):
    for number, title in enumerate(["Hoodie", "Two hoodies", "Battery", "Box", "Brunch", "Jacke"]):
        Entry.objects.create(pk=uuid.UUID(int=number), account=books.mine, title=title)
    with translation.override(language):
        assert titles(entries.call("search", owner, query=query)) == expected


def test_a_cut_text_keeps_the_part_that_matched(books, owner):
    books.food.notes = "Soft. " * 200 + "Wash this Hoodie cold. " + "Warm. " * 200
    books.food.save()
    tools = Tools(ENTRIES, readable_fields=["notes"])
    [cut] = (row["notes"] for row in tools.call("search", owner, query="hoodies cold")["rows"])
    assert cut.startswith("(1110 characters before) …")
    assert "Wash this Hoodie cold." in cut
    assert cut.endswith("… (813 more characters)")
    assert tools.call("search", owner, query="soft")["rows"][0]["notes"].startswith("Soft. Soft.")


def test_a_label_names_the_tools_for_customers():
    tools = Tools(ENTRIES, label="your 100% own payments")
    assert [tools[verb].label for verb in ("search", "delete")] == [
        "Search your 100% own payments",
        "Delete from your 100% own payments",
    ]
    assert Tools(ENTRIES)["search"].label == "Search entries"
