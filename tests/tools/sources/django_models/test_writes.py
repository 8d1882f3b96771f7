import pytest
from django.contrib.admin.models import LogEntry
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.host.models import Account, Currency, Entry
from tests.tools.sources.django_models.ledger import ACCOUNTS, ENTRIES, Tools
from tools.sources.django_models.forms import CONFLICT

pytestmark = pytest.mark.postgres


def refusal(tools, verb, user, **args):
    """The preview must refuse too, in the same words, so that nobody is asked to approve it."""
    before = [list(model.objects.order_by("pk").values()) for model in (Account, Entry, LogEntry)]
    message = tools.call(verb, user, **args)
    assert isinstance(message, str)
    assert tools.preview(verb, user, **args) == message
    assert [list(model.objects.order_by("pk").values()) for model in (Account, Entry, LogEntry)] == before
    return message


def test_a_new_row_belongs_to_the_asker_and_is_in_the_history(books, accounts, owner):
    assert accounts.preview("create", owner, name="Hidden") == [
        {"field": "name", "before": None, "after": "Hidden"}
    ]
    created = accounts.call("create", owner, name="Hidden")
    assert Account.objects.get(pk=created["id"]).holder == owner
    entry = LogEntry.objects.get()
    assert (entry.user, entry.is_addition(), entry.object_id) == (owner, True, str(created["id"]))
    assert entry.get_change_message() == "Added by the tool create_accounts."


def test_database_defaults_and_keys_that_are_text_work(owner):
    Currency.objects.create(code="EUR")
    tools = Tools(ACCOUNTS, writable_fields=["name", "currency", "tier"], related_rows=["host.Currency"])
    assert tools.call("create", owner, name="New", currency="EUR")["tier"] == 1
    assert tools.call("search", owner, query="new", filters={"currency": "EUR"})["total"] == 1


def test_an_update_shows_before_and_after_and_changes_nothing_else(books, entries, owner):
    args = {"id": str(books.food.pk), "title": "Lunch", "payee": None, "kind": "out"}
    assert entries.preview("update", owner, **args) == [
        {"field": "payee", "before": books.mine.pk, "after": None},
        {"field": "title", "before": "Food", "after": "Lunch"},
    ]
    before = Entry.objects.values().get(title="Food")
    assert entries.call("update", owner, **args)["title"] == "Lunch"
    assert Entry.objects.values().get(title="Lunch") == before | {"title": "Lunch", "payee_id": None}
    assert LogEntry.objects.get().is_change()


def test_a_link_that_staff_made_to_anothers_row_does_not_block_an_update(books, entries, owner):
    assert entries.call("update", owner, id=str(books.rent.pk), title="Rent")["payee"] == books.theirs.pk


@pytest.mark.parametrize("field", ["account", "payee"])
def test_anothers_row_is_as_invalid_a_key_as_a_missing_one(books, entries, owner, field):
    for verb, args in (
        ("create", {"title": "x", "account": books.mine.pk}),
        ("update", {"id": str(books.pay.pk)}),
    ):
        answers = {refusal(entries, verb, owner, **args | {field: key}) for key in (books.theirs.pk, 10**9)}
        assert answers == {
            f"{field}: Select a valid choice. That choice is not one of the available choices."
        }


def test_anothers_row_cannot_be_changed_or_deleted(books, entries, owner):
    key = str(books.secret.pk)
    assert refusal(entries, "update", owner, id=key, title="x") == "No entry with this id was found."
    assert refusal(entries, "delete", owner, id=key) == "No entry with this id was found."


def test_writes_are_validated_as_a_form_would(books, entries, accounts, owner):
    key = str(books.pay.pk)
    assert refusal(entries, "update", owner, id=key, title=" ") == "title: This field is required."
    assert "2 decimal places" in refusal(entries, "update", owner, id=key, amount=1.234)
    assert refusal(entries, "update", owner, id=key, title="void") == "A void entry has no amount."
    assert refusal(entries, "update", owner, id=key) == "Give at least one field to change."
    assert refusal(accounts, "create", owner, name="Daily") == CONFLICT


def test_an_error_about_a_hidden_field_does_not_quote_it(books, entries, owner):
    Entry.objects.update(risk=8)
    message = refusal(entries, "update", owner, id=str(books.pay.pk), amount=5000)
    assert message == "The record cannot be saved because of a field that this tool cannot change."


def test_a_parent_that_is_not_writable_is_filled_in_only_if_there_is_no_doubt(books, owner):
    tools = Tools(ENTRIES, writable_fields=["title"])
    assert tools.call("create", owner, title="New")["account__name"] == "Daily"
    Account.objects.create(holder=owner, name="Second")
    assert "exactly one account" in refusal(tools, "create", owner, title="New")


def test_deleting_always_needs_approval_and_the_rest_follows_the_setting():
    for chosen, expected in {"none": ["none", "user"], "staff": ["staff", "staff"]}.items():
        tools = Tools(ENTRIES, approval=chosen)
        assert [tools[verb].approval_for({}) for verb in ("update", "delete")] == expected
    assert tools["delete"].approver_permission == "host.delete_entry"


def test_a_deletion_shows_and_takes_own_dependent_rows(books, accounts, owner):
    Entry.objects.filter(payee=books.theirs).update(payee=None)
    card = accounts.preview("delete", owner, id=books.mine.pk)
    assert {"field": "name", "before": "Daily", "after": None} in card
    assert {"field": "related entries", "before": 3, "after": 0} in card
    assert accounts.call("delete", owner, id=books.mine.pk) == {"deleted": books.mine.pk}
    assert list(Entry.objects.all()) == [books.secret]
    assert LogEntry.objects.get().is_deletion()


def test_a_deletion_that_would_touch_anothers_row_is_refused(books, accounts, outsider):
    message = refusal(accounts, "delete", outsider, id=books.theirs.pk)
    assert message == "This account cannot be deleted: other records depend on it."


def test_a_deletion_takes_the_same_queries_for_few_and_many_dependents(books, accounts, owner):
    Entry.objects.update(payee=None)
    counts = []
    for _ in range(2):
        with CaptureQueriesContext(connection) as queries:
            assert isinstance(accounts.preview("delete", owner, id=books.mine.pk), list)
        counts.append(len(queries))
        Entry.objects.bulk_create(Entry(account=books.mine, title="e") for _ in range(30))
    assert counts[0] == counts[1]


def test_blanks_that_a_unique_field_stores_as_null_do_not_conflict(books, accounts, owner, monkeypatch):
    iban = Account._meta.get_field("iban")  # made to behave as django-oscar's NullCharField does
    monkeypatch.setattr(iban, "from_db_value", lambda value, *_: value or "", raising=False)
    monkeypatch.setattr(iban, "get_prep_value", lambda value: value or None)
    Account.objects.update(iban=None)

    accounts.call("update", owner, id=books.mine.pk, name="Weekly")

    assert Account.objects.get(pk=books.mine.pk).name == "Weekly"
