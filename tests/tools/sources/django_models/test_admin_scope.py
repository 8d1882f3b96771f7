import pytest
from django.contrib import admin

from tests.host.admin import EntryAdmin
from tests.host.models import Entry
from tests.tools.sources.django_models.ledger import ACCOUNTS, BY_ADMIN, ENTRIES, Tools, allow
from tests.tools.sources.django_models.test_writes import refusal
from tools.sources.django_models import admin_rules
from tools.sources.django_models.forms import CONFLICT

pytestmark = pytest.mark.postgres


@pytest.fixture
def entries():
    return Tools(ENTRIES | BY_ADMIN, writable_fields=[*ENTRIES["writable_fields"], "notes", "risk"])


@pytest.fixture
def clerk(books, staff):
    books.mine.members.add(staff)
    return allow(staff, "add_entry", "change_entry", "delete_entry", "view_account")


def offered(tools, user):
    return [verb for verb, tool in tools.by_verb.items() if tool.is_available(user)]


def test_the_tools_follow_the_admins_permissions(entries, staff, owner):
    assert offered(entries, None) == offered(entries, staff) == []
    assert offered(entries, allow(owner, "view_entry")) == []  # not staff
    assert offered(entries, allow(staff, "view_entry")) == ["search", "get", "aggregate"]
    assert offered(entries, allow(staff, "change_entry")) == ["search", "get", "aggregate", "update"]


def test_rows_and_related_rows_follow_the_admins_querysets(books, entries, clerk, superuser):
    assert entries.call("search", clerk)["total"] == 3
    assert entries.call("search", superuser)["total"] == 4
    assert entries.call("get", clerk, id=str(books.rent.pk))["payee__name"] is None
    assert entries.call("get", clerk, id=str(books.food.pk))["payee__name"] == "Daily"
    assert entries.call("get", clerk, id=str(books.food.pk))["payee__holder__email"] is None


def test_related_fields_take_the_permission_to_view_their_model(books, entries, staff):
    books.mine.members.add(staff)
    reader = allow(staff, "view_entry")
    assert entries.call("aggregate", reader, function="sum", field="payee__balance") == {"sum": 0}
    grouped = entries.call("aggregate", reader, function="count", group_by="account__name")
    assert grouped["groups"] == [{"group": None, "count": 3}]


def test_a_rule_for_viewing_single_rows_binds_lists_and_totals(books, entries, clerk, monkeypatch):
    def rule(self, request, obj=None):
        return obj is None or obj.kind != "in"

    monkeypatch.setattr(admin_rules, "MAX_ROWS_CHECKED", 2)
    assert entries.call("aggregate", clerk, function="count") == {"count": 3}
    monkeypatch.setattr(EntryAdmin, "has_view_or_change_permission", rule)
    assert "too many records" in entries.call("search", clerk)
    monkeypatch.setattr(admin_rules, "MAX_ROWS_CHECKED", 3)
    assert entries.call("aggregate", clerk, function="count") == {"count": 2}
    assert "was found" in entries.call("get", clerk, id=str(books.pay.pk))


def test_an_admin_whose_check_fails_withholds_the_tool(entries, clerk, monkeypatch):
    monkeypatch.setattr(admin.site, "has_permission", lambda request: request.user.is_verified())
    assert offered(entries, clerk) == []


def test_writes_go_through_the_admins_form_and_save_model(books, entries, clerk):
    args = {"account": books.mine.pk, "title": "New", "booked_at": "2026-05-01T09:30"}
    created = entries.call("create", clerk, **args)
    assert (created["booked_at"], created["kind"]) == ("2026-05-01T09:30:00+00:00", "out")
    assert entries.call("update", clerk, id=created["id"], title="Old")["notes"] == "staff saved title"
    assert refusal(entries, "update", clerk, id=str(books.pay.pk), amount=-1) == "Income cannot be negative."


def test_the_admins_limits_on_fields_keys_and_single_rows_hold(books, entries, clerk):
    key = str(books.pay.pk)
    assert refusal(entries, "update", clerk, id=key, notes="x") == "The user may not set notes."
    assert "valid choice" in refusal(entries, "update", clerk, id=key, topic=books.topic.pk)
    assert "valid choice" in refusal(entries, "update", clerk, id=key, account=books.theirs.pk)
    Entry.objects.update(locked=True)
    assert refusal(entries, "update", clerk, id=key, locked=False) == "The user may not update this entry."
    assert refusal(entries, "delete", clerk, id=key) == "The user may not delete this entry."


def test_a_write_that_moves_a_row_out_of_reach_is_undone(books, entries, clerk):
    assert "out of the user's reach" in entries.call("update", clerk, id=str(books.pay.pk), risk=60)
    assert Entry.objects.get(pk=books.pay.pk).risk == 0


def test_a_uniqueness_error_names_neither_field_nor_row(books, clerk):
    accounts = Tools(ACCOUNTS | BY_ADMIN, writable_fields=["iban"], related_rows=[])
    assert (
        refusal(accounts, "update", allow(clerk, "change_account"), id=books.mine.pk, iban="XX1") == CONFLICT
    )


def test_a_cascade_takes_the_right_to_delete_every_row_in_it(books, clerk):
    accounts, clerk = Tools(ACCOUNTS | BY_ADMIN, related_rows=[]), allow(clerk, "delete_account")
    for beyond in ({"locked": True}, {"locked": False, "risk": 60}):
        Entry.objects.filter(title="Pay").update(**beyond)
        assert "other records depend" in refusal(accounts, "delete", clerk, id=books.mine.pk)
    Entry.objects.update(risk=0)
    assert accounts.call("delete", clerk, id=books.mine.pk) == {"deleted": books.mine.pk}
