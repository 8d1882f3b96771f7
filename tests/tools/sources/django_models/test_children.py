"""A row lists its children, under the same scope."""

import pytest
from django.contrib import admin
from django.core.exceptions import ValidationError

from tests.host.admin import AccountAdmin
from tests.host.models import Entry
from tests.tools.sources.django_models.ledger import ACCOUNTS, BY_ADMIN, Tools, allow

pytestmark = pytest.mark.postgres

OWN = {"children": ["entry__title"], "related_rows": ["host.Entry:account__holder"]}


def titles(row, name="entry"):
    return {child["title"] for child in row[name]}


def test_get_and_search_list_them_and_a_write_does_not(books, owner):
    tools = Tools(ACCOUNTS, **OWN)
    assert titles(tools.call("get", owner, id=books.mine.pk)) == {"Rent March", "Food", "Pay"}
    assert [titles(row) for row in tools.call("search", owner)["rows"]] == [{"Rent March", "Food", "Pay"}]
    assert "entry" not in tools.call("update", owner, id=books.mine.pk, name="Weekly")


def test_children_that_could_be_another_persons_must_be_opened(books, owner, outsider):
    with pytest.raises(ValidationError, match="Choose which entries people may see"):
        Tools(ACCOUNTS, children=["receipts__title"])
    own = Tools(ACCOUNTS, **OWN | {"children": ["receipts__title"]})
    assert own.call("get", outsider, id=books.theirs.pk)["receipts"] == []
    everyones = Tools(ACCOUNTS, children=["receipts__title"], related_rows=["host.Entry"])
    assert titles(everyones.call("get", outsider, id=books.theirs.pk), "receipts") == {"Rent March"}


def test_what_a_child_points_to_is_null_outside_the_scope(books, owner):
    children = ["entry__title", "entry__payee__name", "entry__topic__name"]
    with pytest.raises(ValidationError, match=r"Choose which topics people may see. \(host.Topic\)"):
        Tools(ACCOUNTS, **OWN | {"children": children})
    tools = Tools(ACCOUNTS, children=children, related_rows=[*OWN["related_rows"], "host.Topic"])
    assert {tuple(child.values()) for child in tools.call("get", owner, id=books.mine.pk)["entry"]} == {
        ("Rent March", None, "Home"),
        ("Food", "Daily", None),
        ("Pay", None, None),
    }


def test_the_filter_chooses_among_children_without_losing_the_row(books, owner):
    tools = Tools(ACCOUNTS, **OWN, filter={"entry__kind": "in"})
    assert titles(tools.call("get", owner, id=books.mine.pk)) == {"Pay"}
    books.pay.delete()
    assert tools.call("get", owner, id=books.mine.pk)["entry"] == []
    with pytest.raises(ValidationError, match="not a field to filter by"):
        Tools(ACCOUNTS, filter={"entry__kind": "in"})


def test_many_are_counted_and_cost_one_query(books, owner, django_assert_max_num_queries):
    Entry.objects.bulk_create(Entry(account=books.mine, title="More") for _ in range(200))
    for number in range(5):
        owner.host_accounts.create(name=f"Spare {number}")
    tools = Tools(ACCOUNTS, **OWN)
    with django_assert_max_num_queries(8) as without:
        Tools(ACCOUNTS).call("search", owner)
    with django_assert_max_num_queries(len(without) + 1):
        listed = tools.call("search", owner)["rows"][0]
    whole = tools.call("get", owner, id=books.mine.pk)
    assert [(len(row["entry"]), row["entry__not_shown"]) for row in (listed, whole)] == [
        (10, 193),
        (100, 103),
    ]


def test_their_text_makes_a_result_untrusted(db):
    numbers = ACCOUNTS | {"readable_fields": ["balance"], "writable_fields": [], "operations": ["get"]}
    assert [Tools(numbers, **more)["get"].untrusted for more in ({}, OWN)] == [False, True]


def test_staff_see_those_that_the_admin_shows_them(books, staff):
    books.mine.members.add(staff)
    Entry.objects.filter(title="Pay").update(risk=90)
    tools = Tools(ACCOUNTS, **BY_ADMIN, children=["entry__title"])
    assert tools.call("get", allow(staff, "view_account"), id=books.mine.pk)["entry"] == []
    assert titles(tools.call("get", allow(staff, "view_entry"), id=books.mine.pk)) == {"Rent March", "Food"}


def test_an_inline_decides_for_a_model_without_an_admin(books, staff, monkeypatch):
    class Expenses(admin.TabularInline):
        model, fk_name = Entry, "account"

        def get_queryset(self, request):
            return super().get_queryset(request).filter(kind="out")

    books.mine.members.add(staff)
    for site in admin.sites.all_sites:
        monkeypatch.delitem(site._registry, Entry, raising=False)
    with pytest.raises(ValidationError, match="The admin shows no entries"):
        Tools(ACCOUNTS, **BY_ADMIN, children=["entry__title"])
    monkeypatch.setattr(AccountAdmin, "inlines", [Expenses])
    tools = Tools(ACCOUNTS, **BY_ADMIN, children=["entry__title", "receipts__title"])
    assert tools.call("get", allow(staff, "view_account"), id=books.mine.pk)["entry"] == []
    row = tools.call("get", allow(staff, "view_entry"), id=books.mine.pk)
    assert (titles(row), row["receipts"]) == ({"Rent March", "Food"}, [])
